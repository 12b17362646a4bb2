"""Long texts are read in windows. Each word of these corpora is one token."""

import random

import checkpoints
import numpy as np
import pytest
import transformers
from encoders import COMMON, TOPICS

from outdomain.classifiers.base import Examples, Training
from outdomain.classifiers.card import Card
from outdomain.classifiers.saved import settings_of
from outdomain.classifiers.settings import LEARNER
from outdomain.features.embeddings import embed
from outdomain.features.rows import Rows
from outdomain.features.settings import Embeddings
from outdomain.neural.tokens import tokenize


def words(count, seed=0):
    return random.Random(seed).choices([*COMMON, *TOPICS[0]], k=count)


@pytest.mark.parametrize("architecture", ["bert", "xlnet", "mpnet"])
def test_windows_hold_each_word_once_in_order_up_to_the_limit(tiny, architecture):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny(architecture))
    texts = [words(count, count) for count in range(40)]
    tokens = tokenize(tokenizer, [" ".join(text) for text in texts], max_length=9, max_windows=5)
    assert tokens.truncated.tolist() == [len(text) > 35 for text in texts]
    rows = np.random.default_rng(0).permutation(40)
    split = tokens.split(rows)
    for position, row in enumerate(rows):
        kept, mine = texts[row][:35], split.tokens.take(np.flatnonzero(split.texts == position))
        windows = [" ".join(part) for part in np.array_split(kept, max(1, -(-len(kept) // 7)))]
        expected = tokenizer(windows, return_token_type_ids=True)
        spans = [slice(start, start + size) for start, size in zip(mine.starts, mine.lengths, strict=True)]
        assert [tokens.ids[span].tolist() for span in spans] == expected.input_ids
        assert [tokens.types[span].tolist() for span in spans] == expected.token_type_ids
        assert split.shares[split.texts == position].sum() == pytest.approx(1)


def test_a_tokenizer_that_truncates_on_the_left_still_does(tiny):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("bert"), truncation_side="left")
    text = " ".join(words(30))
    expected = tokenizer(text, truncation=True, max_length=9).input_ids
    assert tokenize(tokenizer, [text], 9).ids.tolist() == expected


@pytest.mark.parametrize("recipe", [{}, {"prompts": {"query": "check "}, "default_prompt_name": "query"}])
def test_a_long_texts_vector_is_the_mean_of_its_windows(tmp_path, corpus, recipe):
    from sentence_transformers import SentenceTransformer

    folder = checkpoints.build_sentence_encoder(tmp_path, corpus[0], after=(), **recipe)
    windows = [" ".join(words(40, seed)) for seed in range(3)]
    expected = SentenceTransformer(str(folder), device="cpu").encode(windows)
    spec = Embeddings(checkpoint=str(folder), pooling="sentence", max_windows=3)
    found = embed([windows[0], " ".join(windows), " ".join(windows * 2)], spec)
    np.testing.assert_allclose(found.vectors[:2], [expected[0], expected.mean(0)], atol=1e-5)
    assert found.truncated.tolist() == [False, False, True]


@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_a_long_texts_vector_has_unit_length_if_the_checkpoint_says_so(tmp_path, corpus, pooling):
    folder = checkpoints.build_sentence_encoder(tmp_path, corpus[0], pooling)
    vectors = embed([" ".join(words(200))], Embeddings(checkpoint=str(folder), pooling="sentence")).vectors
    assert np.linalg.norm(vectors) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    "options", [{"kind": "frozen"}, {"kind": "transformer", "epochs": 1, "learning_rate": 1e-5}]
)
def test_what_follows_a_preamble_counts_by_default(tmp_path, corpus, options):
    rng, labels = random.Random(0), np.arange(75) % 3
    preamble = rng.choices(COMMON, k=270)
    texts = [" ".join(preamble + rng.choices(TOPICS[label], k=20)) for label in labels]
    source = checkpoints.build("bert", tmp_path / "source", corpus[0])
    train, dev = (Examples(Rows.of(texts[part]), labels[part]) for part in (slice(36), slice(36, 45)))

    def accuracy(name, **more):
        settings = LEARNER.validate_python({"checkpoint": str(source), **options, **more})
        (folder := tmp_path / name).mkdir()
        settings.implementation().fit(settings, Training(train, dev, list("abc")), 0, folder)
        scores = settings.implementation().load(settings, folder)(Rows.of(texts[45:]))
        return (scores.argmax(1) == labels[45:]).mean()

    assert accuracy("whole") > 0.9
    assert accuracy("truncated", max_windows=1) < 0.5


@pytest.mark.parametrize("kind", ["frozen", "transformer"])
def test_a_model_of_format_1_goes_on_truncating_in_float32(kind):
    def settings(number):
        given = {"kind": kind, "checkpoint": "a/b"}
        return settings_of(Card.model_construct(format=number, settings=given, revisions={}, digests={}))

    assert (settings(1).max_windows, settings(1).precision) == (1, "float32")
    assert (settings(2).max_windows, settings(2).precision) == (16, "auto")
