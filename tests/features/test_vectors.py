import gzip
import os
import subprocess
import sys

import numpy as np
import pytest

from outdomain import OutdomainError
from outdomain.features.pipelines import load_pipeline
from outdomain.features.rows import Rows
from outdomain.features.settings import PIPELINE, Vectors
from outdomain.features.vector_files import read_file
from outdomain.features.vectors import sum_vectors


@pytest.mark.parametrize("dots", [". . .", ".\xa0.\xa0."])
@pytest.mark.parametrize("header", ["", "3 3\n", "\ufeff"])
def test_a_glove_word_may_hold_spaces_or_look_missing(tmp_path, dots, header):
    path = tmp_path / "vectors.txt"
    path.write_text(f"{header}kite 1 0 2\r\n{dots} 0 3 1\r\nnull 2 2 2", encoding="utf-8")
    table = read_file(path)
    assert list(table[0]) == ["kite", dots, "null"]
    assert sum_vectors(["kite null", "KITE kite unknown", ""], table)[0].tolist() == [
        [3, 2, 4],
        [2, 0, 4],
        [0, 0, 0],
    ]


@pytest.mark.parametrize("name", ["v.bin", "v.txt", "v.txt.gz"])
def test_files_written_by_gensim(tmp_path, name):
    from gensim.models import KeyedVectors

    written = KeyedVectors(4)
    written.add_vectors(["a", "é", "7"], np.random.default_rng(0).normal(size=(3, 4)))
    written.save_word2vec_format(str(tmp_path / name), binary=name.endswith("bin"))
    rows, vectors = read_file(tmp_path / name)
    assert rows == written.key_to_index
    assert np.allclose(vectors, written.vectors)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"a 1 2\nb 1\n", "line 2"),
        ("v.txt", b"a 1 2\nb 1 nan\n", "line 2"),
        ("v.txt", b"text,label\n", "line 1"),
        ("v.txt", b"", "no word vectors"),
        ("v.gz", gzip.compress(b"a 1 2\n" * 99, mtime=0)[:-9], "cannot be read"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OutdomainError, match=message):
        read_file(tmp_path / name)


def test_a_gensim_name_goes_to_its_downloader(tmp_path, monkeypatch):
    from gensim import downloader
    from gensim.models import KeyedVectors

    def load(name):
        vectors = KeyedVectors(2)
        vectors.add_vectors(["kite"], [[1, 2]])
        return vectors

    monkeypatch.setenv("OUTDOMAIN_CACHE", str(tmp_path))
    monkeypatch.setattr(downloader, "load", load)
    monkeypatch.setattr(
        downloader, "info", lambda: {"models": {"glove-tiny-2": {}}, "corpora": {"20-ng": {}}}
    )
    assert Rows.of(["a kite"]).matrix(Vectors(source="glove-tiny-2")).tolist() == [[1, 2]]
    with pytest.raises(OutdomainError, match=r"'20-ng'.*set `vectors` to that file"):
        Rows.of(["a kite"]).matrix(Vectors(source="20-ng"))


def test_spacy_vectors_equal_spacys_own():
    text = "The worn seal leaks"
    expected = sum(token.vector for token in load_pipeline(PIPELINE).make_doc(text))
    assert np.allclose(Rows.of([text]).matrix(Vectors())[0], expected, atol=1e-5)


def test_word2vec_ignores_threads_and_hash_seed():
    code = (
        "from outdomain.classifiers.learners.word2vec import *; import random, sys; r = random.Random(0);"
        "texts = [' '.join(f'w{r.randrange(300)}' for _ in range(20)) for _ in range(1500)];"
        "rows, vectors = fit_word2vec(Word2Vec(dimensions=20), texts, int(sys.argv[1]));"
        "sys.stdout.buffer.write(str(rows).encode() + vectors.tobytes())"
    )

    def fitted(seed, threads):
        environment = os.environ | {"OMP_NUM_THREADS": threads, "PYTHONHASHSEED": threads}
        return subprocess.check_output([sys.executable, "-c", code, seed], env=environment)

    assert fitted("0", "1") == fitted("0", "4") != fitted("1", "1")


def test_the_share_of_known_letters():
    assert sum_vectors(["kite змей", "Kite", ""], ({"kite": 0}, np.ones((1, 2))))[1].tolist() == [0.5, 1, 1]
