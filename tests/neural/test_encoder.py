import json
import shutil

import checkpoints
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from outdomain.errors import OutdomainError
from outdomain.features.embeddings import embed
from outdomain.features.settings import Embeddings
from outdomain.neural.batches import FILLER, Batch, by_length, in_bins, in_rows, within_budget
from outdomain.neural.dropout import Dropout
from outdomain.neural.encoder import Encoder
from outdomain.neural.tokens import Tokens


def embedded(texts, folder, **options):
    return embed(texts, Embeddings(checkpoint=str(folder), max_windows=1, **options))[:2]


@pytest.mark.parametrize("pooling", ["mean", "cls"])
@pytest.mark.parametrize("architecture", checkpoints.ARCHITECTURES + checkpoints.OTHERS)
def test_vectors_equal_those_of_the_stock_model_on_each_text_alone(tiny, corpus, architecture, pooling):
    texts = [*corpus[0][:12], "", "Zoë 数 🙂", "seal " * 300]
    model = transformers.AutoModel.from_pretrained(tiny(architecture))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny(architecture))
    vectors, truncated = embedded(texts, tiny(architecture), pooling=pooling, max_tokens=24)
    assert vectors.dtype == np.float32
    for text, vector, cut in zip(texts, vectors, truncated, strict=True):
        types = {"return_token_type_ids": True} if architecture == "xlnet" else {}
        inputs = tokenizer([text], truncation=True, max_length=24, return_tensors="pt", **types)
        states = model(**inputs).last_hidden_state[0].detach()
        at = inputs.input_ids[0].tolist().index(tokenizer.cls_token_id)
        np.testing.assert_allclose(vector, states.mean(0) if pooling == "mean" else states[at], atol=2e-5)
        assert cut == (len(tokenizer(text).input_ids) > 24)


def test_a_text_that_just_fills_the_window_is_not_truncated(tiny):
    _, truncated = embedded(["seal " * 6, "seal " * 7], tiny("bert"), max_tokens=8)
    assert truncated.tolist() == [False, True]


@pytest.mark.parametrize(("architecture", "window"), [("bert", 128), ("roberta", 126), ("xlnet", 500)])
def test_the_window_never_exceeds_the_checkpoints(tiny, architecture, window):
    encoder = Encoder.load(tiny(architecture), 500, "mean")
    tokens = encoder.tokenize(["seal " * 600])
    assert tokens.lengths.tolist() == [window]
    assert encoder.vectors(tokens).isfinite().all()


def test_no_texts_give_no_vectors(tiny):
    vectors, truncated = embedded([], tiny("bert"))
    assert (vectors.shape, truncated.shape) == ((0, checkpoints.WIDTH), (0,))


@pytest.mark.parametrize(
    ("recipe", "padding_free"),
    [
        ({}, True),
        ({"pooling": "cls", "after": ()}, True),
        ({"pooling": "max"}, False),
        ({"after": ("dense", "normalize")}, False),
        ({"prompts": {"query": "check "}, "default_prompt_name": "query"}, False),
    ],
)
def test_sentence_pooling_equals_sentence_transformers(tmp_path, corpus, monkeypatch, recipe, padding_free):
    from sentence_transformers import SentenceTransformer

    texts = [*corpus[0][:10], "  seal worn\n", "belt " * 100]
    folder = checkpoints.build_sentence_encoder(tmp_path, texts, **recipe)
    expected = SentenceTransformer(str(folder), device="cpu").encode(texts)
    if padding_free:
        monkeypatch.delattr(SentenceTransformer, "encode")
    vectors, truncated = embedded(texts, folder, pooling="sentence")
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    assert truncated.tolist() == [False] * 11 + [True]


def test_sentence_pooling_needs_a_sentence_checkpoint(tiny):
    with pytest.raises(OutdomainError, match="not a sentence-transformers checkpoint"):
        embedded(["seal"], tiny("bert"), pooling="sentence")


@pytest.mark.parametrize("seed", range(20))
def test_every_layout_holds_each_text_once_whole_and_in_one_row(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 30, rng.integers(1, 25))
    ids = np.arange(1, lengths.sum() + 1, dtype=np.int32)
    starts, windows = np.cumsum(lengths) - lengths, np.ones_like(lengths)
    tokens = Tokens(ids, np.zeros_like(ids, np.int8), starts, lengths, windows, lengths < 0)
    rows = rng.permutation(len(lengths))
    taken = lengths[rows]
    for layout in (by_length(taken, 0), by_length(taken, 20), in_bins(taken, 32), in_rows(taken, 24, 8)):
        batch = Batch.of(tokens, rows, layout, pad_id=0)
        found = []
        for block, block_ids, owners in zip(batch.blocks, *map(batch.cut, batch.slots[[0, 3]]), strict=True):
            for row_ids, row_owners in zip(block_ids, owners, strict=True):
                assert block.masked or len(row_owners.unique()) == 1
                for text in set(row_owners.tolist()) - {FILLER}:
                    start = tokens.starts[rows[text]]
                    assert row_ids[row_owners == text].tolist() == list(ids[start:][: lengths[rows[text]]])
                    found.append(text)
        assert sorted(found) == list(range(len(rows)))
    assert sum(block.slots for block in by_length(lengths, 0).blocks) == lengths.sum()
    runs = list(within_budget(lengths, 50))
    assert sorted(np.concatenate(runs)) == list(range(len(lengths)))
    assert all(lengths[run].sum() < 50 + lengths.max() for run in runs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed(dtype):
    dropout, ones = Dropout(0.1), torch.ones(401, 499, dtype=dtype)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        first, second = dropout(ones), dropout(ones)
        torch.manual_seed(0)
        assert torch.equal(dropout(ones), first)
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.003)
    assert first.dtype == dtype
    assert first.float().mean() == pytest.approx(1, abs=0.004)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=0.001)
    assert torch.equal(dropout.eval()(ones), ones)


@pytest.fixture
def copied(tiny, tmp_path):
    return shutil.copytree(tiny("bert"), tmp_path / "copy")


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("damage", ["cut", "deleted"])
def test_a_damaged_checkpoint_is_refused_by_name(copied, file, damage):
    if damage == "cut":
        (copied / file).write_bytes((copied / file).read_bytes()[:100])
    else:
        (copied / file).unlink()
    with pytest.raises(OutdomainError, match=str(copied)):
        embedded(["seal"], copied)


def test_weights_that_are_missing_are_not_left_random(copied):
    weights = load_file(copied / "model.safetensors")
    save_file(
        {key: value for key, value in weights.items() if ".1." not in key}, copied / "model.safetensors"
    )
    with pytest.raises(OutdomainError, match="lacks 16 of its encoder's weights"):
        embedded(["seal"], copied)


def test_a_checkpoints_own_code_is_not_run(copied, tmp_path):
    config = json.loads((copied / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (copied / "config.json").write_text(json.dumps(config))
    (copied / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(OutdomainError, match="trust_remote_code: true"):
        embedded(["seal"], copied)
    assert not (tmp_path / "ran").exists()
