"""The fast kernels against the stock models, on checkpoints just wide enough to be given them."""

import copy

import checkpoints
import numpy as np
import polars as pl
import pytest
import torch
from safetensors.torch import load_file, save_file
from stories import tiny as causal

from outdomain.classifiers.base import Examples, Training
from outdomain.classifiers.learners.transformer import learner, loop
from outdomain.classifiers.learners.transformer.casting import casting_in_place
from outdomain.classifiers.learners.transformer.classifier import Classification, Head, Labelled
from outdomain.classifiers.learners.transformer.settings import Transformer
from outdomain.classifiers.settings import Frozen
from outdomain.config.settings import Config
from outdomain.features.embeddings import _embedder, embed
from outdomain.features.rows import Rows
from outdomain.features.settings import Embeddings
from outdomain.features.store import write_shard
from outdomain.neural import precision
from outdomain.neural.causal import Example, LanguageModel
from outdomain.neural.encoder import Encoder
from outdomain.neural.packed import _scores, attend_in_bfloat16
from outdomain.neural.precision import Prepacked, fastest, same_vectors, training_dtype
from outdomain.stories.settings import Tuning
from outdomain.stories.transfer.tuning import tune

needs_bfloat16 = pytest.mark.skipif(
    not precision._cpu_has_bfloat16() or torch.cuda.is_available(), reason="needs a CPU with bfloat16"
)
WIDE = {"hidden_size": 128, "intermediate_size": 128, "initializer_range": 0.05}
# The two formats lay a batch out differently, and so would drop different units.
NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
SHAPES = {
    "xlnet": {"d_model": 128, "d_inner": 128, "d_head": 64},
    "distilbert": {"dim": 128, "hidden_dim": 128, "initializer_range": 0.05},
}


@pytest.fixture(scope="module")
def wide(tmp_path_factory, corpus):
    def folder(architecture):
        shape = SHAPES.get(architecture, WIDE | NO_DROPOUT)
        return checkpoints.build(architecture, tmp_path_factory.mktemp(architecture), corpus[0], **shape)

    return folder


@pytest.mark.parametrize("asked", ["float32", pytest.param("auto", marks=needs_bfloat16)])
@pytest.mark.parametrize("architecture", ["bert", "electra", "roberta", "mpnet", "xlnet", "distilbert"])
def test_fast_vectors_are_the_plain_ones_in_any_batch(wide, corpus, architecture, asked):
    plain = Encoder.load(wide(architecture), 100, "mean", max_windows=2)
    tokens = plain.tokenize([*corpus[0][:30], "", " ".join(corpus[0][:25])])
    expected, fast = plain.vectors(tokens), fastest(plain, asked)
    found = fast.vectors(tokens)
    alone = torch.cat([fast.vectors(tokens, np.array([row])) for row in range(len(tokens))])
    assert torch.equal(plain.vectors(tokens), expected)
    if asked == "float32":
        torch.testing.assert_close([found, alone], [expected, expected], atol=2e-5, rtol=0)
    else:
        assert fast.dtype == torch.bfloat16
        assert any(isinstance(part, Prepacked) and part.dtype == fast.dtype for part in fast.modules())
        assert torch.cosine_similarity(found, expected).min() > 0.999
        assert torch.cosine_similarity(found, alone).min() > 0.9999


@needs_bfloat16
@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_a_feature_names_the_format_that_made_it(tmp_path, corpus, pooling):
    folder = checkpoints.build_sentence_encoder(tmp_path, corpus[0], pooling, config=WIDE)
    specs = [Embeddings(checkpoint=str(folder), pooling="sentence", precision=p) for p in ("auto", "float32")]
    fast, exact = (Rows.of(corpus[0][:20]).compute(spec) for spec in specs)
    assert specs[0].identity != specs[1].identity
    assert (set(fast["number_format"]), set(exact["number_format"])) == ({"bfloat16"}, {"float32"})
    cosines = (fast["vector"].to_numpy() * exact["vector"].to_numpy()).sum(1)
    assert 0.999 < cosines.min() < 1 - 1e-6


@needs_bfloat16
def test_shards_from_two_kinds_of_cpu_are_not_mixed_in_silence(wide, corpus, tmp_path, monkeypatch, capsys):
    settings, (texts, labels) = Frozen(checkpoint=str(wide("bert"))), corpus
    frame = pl.DataFrame({"text_id": map(str, range(120)), "text": texts, "tree": [""] * 120})
    frame.write_parquet(tmp_path / "documents")
    write_shard(settings.embeddings, tmp_path / "documents", tmp_path / "0", (0, 2))
    monkeypatch.setattr(precision, "_cpu_has_bfloat16", lambda: False)
    _embedder.cache_clear()
    write_shard(settings.embeddings, tmp_path / "documents", tmp_path / "1", (1, 2))
    stored = {settings.embeddings.identity: [tmp_path / "0", tmp_path / "1"]}
    train, dev = (Examples(Rows(frame[part], stored), labels[part]) for part in (slice(90), slice(90, 120)))
    fit = settings.implementation().fit(settings, Training(train, dev, list("abc")), 0, tmp_path)
    assert fit.notes["number_format"] == "bfloat16 and float32"
    assert "different CPUs" in capsys.readouterr().err


@needs_bfloat16
@pytest.mark.parametrize(
    ("limit", "expected"),
    [("AVX2", "float32"), ("avx512_core_vnni", "float32"), ("AVX512_CORE_BF16", "bfloat16")],
)
def test_a_limit_on_the_instruction_set_is_respected(wide, monkeypatch, limit, expected):
    folder = wide("bert")
    embed(["seal"], Embeddings(checkpoint=str(folder)))  # oneDNN reads the limit once, at its first use
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    assert embed(["seal"], Embeddings(checkpoint=str(folder), max_tokens=99)).number_format == expected


@needs_bfloat16
def test_a_checkpoint_that_bfloat16_would_blur_runs_in_float32(wide, corpus, capsys):
    """Its vectors lie far from the origin, so their cosines alone would pass."""
    file = wide("bert") / "model.safetensors"
    weights = load_file(file)
    weights["bert.encoder.layer.1.output.LayerNorm.bias"] += 100
    save_file(weights, file)
    encoder = Encoder.load(file.parent, 64, "mean")
    tokens = encoder.tokenize(corpus[0][:20])
    blurred, exact = encoder.converted(torch.bfloat16).vectors(tokens), encoder.vectors(tokens)
    assert torch.cosine_similarity(blurred, exact).min() > 0.9999
    assert fastest(encoder, "auto").dtype == training_dtype(encoder, "auto") == torch.float32
    assert "runs in float32" in capsys.readouterr().err


@pytest.mark.parametrize("offset", [0, 40, -40])
def test_attention_in_bfloat16_holds_for_scores_whose_exponential_is_out_of_range(offset):
    query, key, value = torch.randn(3, 2, 2, 9, 16, generator=torch.Generator().manual_seed(0)).bfloat16()
    mask = torch.full((1, 1, 9, 9), 3.0 * offset).triu().bfloat16()
    found = attend_in_bfloat16(query, key, value, mask).float()
    expected = _scores(query.float(), key.float(), mask.float()).softmax(-1) @ value.float()
    torch.testing.assert_close(found, expected, atol=0.03, rtol=0)


@needs_bfloat16
@pytest.mark.parametrize("budget", [2048, 50])
@pytest.mark.parametrize("architecture", ["bert", "mpnet"])
def test_gradients_in_bfloat16_are_those_in_float32(wide, corpus, monkeypatch, architecture, budget):
    monkeypatch.setattr(loop, "CPU_TOKENS", budget)
    encoder = Encoder.load(wide(architecture), 20, "mean", max_windows=2)
    for part in encoder.modules():
        if isinstance(part, torch.nn.Dropout):
            part.p = 1e-9  # it drops nothing, but takes training's route through attention
    data, head = Labelled(encoder.tokenize(corpus[0]), corpus[1], 3), Head(128, 3)
    head.weight.data.normal_(0, 0.05, generator=torch.Generator().manual_seed(0))
    objective, found = Classification(encoder, head, data, data, 0.1).train(), []
    for encoder.dtype in (torch.float32, torch.bfloat16):
        micros = loop.Collator(objective, data.tokens).collate(np.arange(24), np.random.default_rng(0))
        assert (len(micros) > 1) == (budget == 50)
        with casting_in_place(encoder):
            found.append(loop.Updater(objective, 0.0).gradients(micros))
    matrices = [i for i, gradient in found[0].items() if gradient.ndim > 1]
    errors = [(found[1][i] - found[0][i]).norm() / found[0][i].norm() for i in matrices]
    assert 1e-4 < max(errors) < 0.05


def test_vectors_that_are_not_numbers_do_not_agree():
    assert same_vectors(torch.eye(3), torch.eye(3))
    assert not same_vectors(torch.eye(3) / 0, torch.eye(3))


@needs_bfloat16
@pytest.mark.parametrize("architecture", ["bert", "mpnet", "distilbert"])
def test_training_in_bfloat16_follows_float32_and_its_model_opens_without(
    wide, corpus, tmp_path, monkeypatch, architecture
):
    (texts, labels), source = corpus, str(wide(architecture))
    train, dev = (Examples(Rows.of(texts[part]), labels[part]) for part in (slice(48), slice(48, 60)))
    notes = {}
    for asked in ("float32", "auto"):
        settings = Transformer(
            checkpoint=source, regime="adapted", epochs=2, adapt_epochs=1, precision=asked, learning_rate=1e-3
        )
        learner.adapt(settings, texts[:48], adapted := tmp_path / f"adapted-{asked}")
        training = Training(train, dev, list("abc"), {"adapted": adapted})
        notes[asked] = learner.fit(settings, training, 0, tmp_path / asked).notes
    for fast, exact in (
        (notes["auto"], notes["float32"]),
        [one["adaptation"] for one in notes.values()][::-1],
    ):
        assert (fast["number_format"], exact["number_format"]) == ("bfloat16", "float32")
        assert fast["losses"] != exact["losses"]
        np.testing.assert_allclose(fast["losses"], exact["losses"], rtol=0.05)
    saved = load_file(tmp_path / "auto/encoder/model.safetensors")
    assert {weight.dtype for weight in saved.values()} == {torch.float32}
    here = learner.load(settings, tmp_path / "auto")
    monkeypatch.setattr(precision, "_cpu_has_bfloat16", lambda: False)
    elsewhere = learner.load(settings, tmp_path / "auto")
    assert (here.encoder.dtype, elsewhere.encoder.dtype) == (torch.bfloat16, torch.float32)
    np.testing.assert_allclose(here(Rows.of(texts[60:])), elsewhere(Rows.of(texts[60:])), atol=0.01)


@pytest.mark.parametrize("asked", ["float32", pytest.param("auto", marks=needs_bfloat16)])
@pytest.mark.parametrize("architecture", ["gpt2", "llama", "gpt_neox"])
def test_a_language_model_scores_and_is_tuned_alike_in_either_format(tmp_path, corpus, architecture, asked):
    shape = WIDE if architecture != "gpt2" else {"hidden_size": 128, "initializer_range": 0.05}
    plain = LanguageModel.load(causal.build(tmp_path, architecture, **shape))
    texts, fast = plain.encode(corpus[0][:8]), fastest(plain, asked)
    assert fast.dtype == (torch.float32 if asked == "float32" else torch.bfloat16)
    found, expected = (np.concatenate(model.read(texts)) for model in (fast, plain))
    np.testing.assert_allclose(found, expected, atol=1e-4 if asked == "float32" else 0.03)
    if asked == "float32":
        assert fast.greedy(texts[1:3], 4) == plain.greedy(texts[1:3], 4)
        return
    mixed, examples = copy.deepcopy(plain), [Example(text[:2], text[2:6]) for text in texts]
    mixed.dtype = training_dtype(mixed, asked)
    steps = [tune(one, examples, examples, "kl", Tuning(learning_rate=1e-3), 0)[1:] for one in (mixed, plain)]
    assert steps[0] != steps[1]
    np.testing.assert_allclose(*steps, rtol=0.01)
    assert mixed.model.state_dict().keys() == plain.model.state_dict().keys()


def test_the_configs_precision_reaches_each_transformer_that_sets_none():
    models = {"tfidf": {}, "sbert": {}, "bert": {"regime": "adapted"}, "minilm": {"precision": "auto"}}
    found = Config(tasks={"a": "a.csv"}, precision="float32", models=models).models
    assert found["sbert"].embeddings.precision == found["bert"].adaptation().precision == "float32"
    assert (found["bert"].precision, found["minilm"].precision) == ("float32", "auto")
