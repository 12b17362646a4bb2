import json
import random
import shutil

import checkpoints
import numpy as np
import pytest
import torch
import transformers
from pydantic import ValidationError

from outdomain.classifiers.base import Examples, Training
from outdomain.classifiers.learners.transformer import learner, loop, tuning
from outdomain.classifiers.learners.transformer.settings import Transformer
from outdomain.errors import OutdomainError
from outdomain.features.rows import Rows

CLASSES = ["wear", "power", "billing"]


def training(corpus, **built_on):
    texts, labels = corpus
    return Training(
        Examples(Rows.of(texts[:72]), labels[:72]),
        Examples(Rows.of(texts[72:90]), labels[72:90]),
        CLASSES,
        built_on,
    )


def settings(folder, **options):
    return Transformer(checkpoint=str(folder), **{"epochs": 2, "learning_rate": 3e-3} | options)


@pytest.mark.parametrize("architecture", checkpoints.ARCHITECTURES + checkpoints.OTHERS)
def test_each_architecture_learns_and_its_saved_model_stands_alone(tmp_path, corpus, architecture):
    source = checkpoints.build(architecture, tmp_path / "source", corpus[0])
    model = settings(source, epochs=4)
    fit = learner.fit(model, training(corpus), 0, tmp_path / "model")
    shutil.rmtree(source)
    predict = learner.load(model, (tmp_path / "model").rename(tmp_path / "moved"))
    scores = predict(Rows.of(corpus[0][90:]))
    np.testing.assert_allclose(scores.sum(1), 1)
    assert (scores.argmax(1) == corpus[1][90:]).mean() >= (0.6 if architecture == "roberta" else 0.85)
    assert json.loads(json.dumps(fit.notes))["losses"][-1] < fit.notes["losses"][0]
    assert {file.suffix for file in (tmp_path / "moved").rglob("*.*")} == {".json", ".safetensors"}


@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_xlnet_scores_a_text_the_same_alone_and_beside_a_longer_one(tiny, tmp_path, corpus, pooling):
    model = settings(tiny("xlnet"), epochs=1, pooling=pooling)
    learner.fit(model, training(corpus), 0, tmp_path)
    predict = learner.load(model, tmp_path)
    assert predict.encoder.tokenizer.padding_side == "left"
    alone = predict(Rows.of(["seal worn"]))
    together = predict(Rows.of(["the motor hums again today on line two", "seal worn"]))
    np.testing.assert_allclose(np.log(together[1]), np.log(alone[0]), atol=1e-5)


def test_seeds_taking_turns_end_as_they_do_alone_and_leave_the_random_state(
    tiny, tmp_path, corpus, monkeypatch
):
    def saved(name):
        return [file.read_bytes() for file in sorted((tmp_path / name).rglob("*.safetensors"))]

    model = settings(tiny("bert"))
    before = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    alone = learner.fit(model, training(corpus), 1, tmp_path / "alone")
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()
    assert random.getstate() == before[2]
    torch.rand(3)
    monkeypatch.setattr(tuning, "seeds_at_once", lambda *_: 2)
    fits = learner.fit_seeds(model, training(corpus), {seed: tmp_path / str(seed) for seed in (0, 1, 2)})
    assert fits[1] == alone
    assert saved("1") == saved("alone")
    assert saved("0") != saved("1") != saved("2")


def test_truncated_texts_are_counted(tiny, tmp_path, corpus):
    model = settings(tiny("bert"), epochs=1, max_tokens=8, max_windows=2)
    fit = learner.fit(model, training(corpus), 0, tmp_path)
    long = [len(text.split()) > 12 for text in corpus[0]]
    assert fit.notes["truncated"] == sum(long[:90]) > 0
    assert learner.load(model, tmp_path).truncated(Rows.of(corpus[0][90:])) == sum(long[90:]) > 0


def test_a_rare_class_is_learned_under_default_settings_without_development_rows(tiny, tmp_path, corpus):
    texts, labels = corpus
    rows = [*np.flatnonzero(labels == 0).tolist() * 3, *np.flatnonzero(labels == 1)[:8]]
    none = Examples(Rows.of([]), labels[:0])
    model = Transformer(checkpoint=str(tiny("bert")), epochs=6)
    fit = learner.fit(
        model,
        Training(Examples(Rows.of([texts[i] for i in rows]), labels[rows]), none, CLASSES[:2]),
        0,
        tmp_path,
    )
    rare = [texts[i] for i in np.flatnonzero(labels == 1)[8:]]
    assert (learner.load(model, tmp_path)(Rows.of(rare)).argmax(1) == 1).mean() > 0.6
    assert fit.notes["best_epoch"] == 6


@pytest.mark.parametrize(
    ("architecture", "new_head"), [("bert", False), ("ernie", True), ("distilbert", False)]
)
def test_adaptation_teaches_the_corpus_and_is_what_gets_fine_tuned(tmp_path, corpus, architecture, new_head):
    source = checkpoints.build(architecture, tmp_path / "source", corpus[0])
    model = settings(
        source, regime="adapted", adapt_epochs=4, adapt_learning_rate=5e-3, epochs=1, learning_rate=1e-9
    )
    learner.adapt(model, corpus[0], tmp_path / "adapted")
    adapted = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path / "adapted")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "adapted")
    guesses = adapted(torch.tensor([tokenizer("seal [MASK]").input_ids])).logits[0, 2].topk(10).indices
    assert set(tokenizer.convert_ids_to_tokens(guesses)) <= set(" ".join(corpus[0]).split())

    fit = learner.fit(model, training(corpus, adapted=tmp_path / "adapted"), 0, tmp_path / "model")
    assert fit.notes["adaptation"]["new_head"] == new_head
    tuned = learner.load(model, tmp_path / "model").encoder.model
    torch.testing.assert_close(tuned.get_input_embeddings().weight, adapted.get_input_embeddings().weight)


@pytest.mark.parametrize("architecture", ["xlnet", "electra"])
def test_adaptation_is_refused_without_a_head_for_it(tiny, tmp_path, corpus, architecture):
    with pytest.raises(OutdomainError, match=f"this {architecture} model has no masked-language-model head"):
        learner.adapt(settings(tiny(architecture), regime="adapted"), corpus[0], tmp_path / "adapted")
    assert not list(tmp_path.iterdir())


def test_adaptation_settings_need_that_regime_and_fine_tuning_ones_do_not_change_it():
    with pytest.raises(ValidationError, match="regime: adapted"):
        Transformer(checkpoint="a/b", adapt_epochs=2)
    one, other = (Transformer(checkpoint="a/b", regime="adapted", epochs=epochs) for epochs in (1, 2))
    assert one.adaptation() == other.adaptation()


def test_running_out_of_gpu_memory_names_the_settings_to_lower(tiny, tmp_path, corpus, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(loop.Updater, "gradients", exhausted)
    with pytest.raises(OutdomainError, match=r"batch_size \(now 16\), max_tokens \(now 256\)"):
        learner.fit(settings(tiny("bert")), training(corpus), 0, tmp_path)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_replayed_seeds_sharing_a_gpu_follow_the_eager_steps_of_a_seed_alone(
    tiny, tmp_path, corpus, monkeypatch, capsys
):
    model = settings(tiny("bert"), epochs=4)
    fits = learner.fit_seeds(model, training(corpus), {seed: tmp_path / str(seed) for seed in (0, 1, 2)})
    assert "without CUDA graphs" not in capsys.readouterr().err
    monkeypatch.setattr(loop, "Replayed", lambda step, *_: step)
    eager = learner.fit(model, training(corpus), 1, tmp_path / "eager")
    np.testing.assert_allclose(fits[1].notes["losses"], eager.notes["losses"], rtol=0.01)
