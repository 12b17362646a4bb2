"""The loop against plain padded training of the stock model, with dropout off in both."""

import copy
import shutil

import checkpoints
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional

from outdomain.classifiers.learners.transformer import loop
from outdomain.classifiers.learners.transformer.classifier import Classification, Head, Labelled, probe
from outdomain.classifiers.learners.transformer.loop import Collator, History, Schedule, Updater, train
from outdomain.classifiers.learners.transformer.masking import MaskedModel, Masking
from outdomain.classifiers.learners.transformer.vocabulary import only_used_words
from outdomain.errors import OutdomainError
from outdomain.neural.encoder import Encoder

ROWS = np.arange(16)


def without_dropout(model):
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    return model


def classification(folder, texts, labels, pooling="mean", dev=0, max_length=64, max_windows=1):
    encoder = without_dropout(Encoder.load(folder, max_length, pooling, max_windows=max_windows))
    data = Labelled(encoder.tokenize(texts), labels, 3, balance=0.5)
    head = Head(encoder.width, 3)
    head.weight.data.normal_(generator=torch.Generator().manual_seed(0))
    return Classification(encoder, head, data, Labelled(encoder.tokenize(texts[:dev]), labels[:dev], 3), 0.1)


def masking(folder, texts):
    masked = MaskedModel(folder, "tiny", 64, trust_remote_code=False)
    without_dropout(masked.model)
    return masked.model, Masking(masked.model, masked.encoder, masked.encoder.tokenize(texts))


def collator(objective, tokens, as_on_gpu):
    plan = Collator(objective, tokens)
    plan.on_cpu, plan.replays = not as_on_gpu, as_on_gpu and objective.encoder.packs
    return plan


def padded_loss(model, head, objective, texts, rows):
    tokenizer = objective.encoder.tokenizer
    types = {"return_token_type_ids": True} if model.config.model_type == "xlnet" else {}
    batch = [texts[row] for row in rows]
    inputs = tokenizer(batch, padding=True, truncation=True, max_length=64, return_tensors="pt", **types)
    states, mask = model(**inputs).last_hidden_state, inputs.attention_mask[..., None]
    if objective.encoder.pooling == "mean":
        vectors = (states * mask).sum(1) / mask.sum(1)
    else:
        vectors = states[inputs.input_ids == tokenizer.cls_token_id]
    labels = torch.from_numpy(objective.data.labels[rows])
    losses = functional.cross_entropy(head(vectors), labels, reduction="none", label_smoothing=0.1)
    return (losses * torch.from_numpy(objective.data.weights[rows])).mean()


def assert_same_gradients(objective, micros, ours, stock):
    updater = Updater(objective, 0.0)
    found = {updater.weights[i]: gradient for i, gradient in updater.gradients(micros).items()}
    found = {name: found[weight] for name, weight in ours.named_parameters() if weight in found}
    expected = {name: weight.grad for name, weight in stock.named_parameters() if weight.grad is not None}
    assert found.keys() == expected.keys()
    assert sum(gradient.abs().max() > 1e-3 for gradient in expected.values()) > 20
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("layout", ["cpu", "cpu in pieces", "gpu"])
@pytest.mark.parametrize("pooling", ["mean", "cls"])
@pytest.mark.parametrize("architecture", checkpoints.ARCHITECTURES + checkpoints.OTHERS)
def test_gradients_equal_those_of_a_padded_step(tiny, corpus, monkeypatch, architecture, pooling, layout):
    texts, labels = corpus[0][:16], corpus[1][:16]
    objective = classification(tiny(architecture), texts, labels, pooling).train()
    assert objective.encoder.packs == (architecture not in ("xlnet", "distilbert"))
    stock = without_dropout(transformers.AutoModel.from_pretrained(tiny(architecture))).train()
    padded_loss(stock, objective.head, objective, texts, ROWS).backward()
    if layout == "cpu in pieces":
        monkeypatch.setattr(loop, "CPU_TOKENS", 70)
    micros = collator(objective, objective.data.tokens, layout == "gpu").collate(
        ROWS, np.random.default_rng(0)
    )
    assert (len(micros) > 1) == (layout == "cpu in pieces")
    assert_same_gradients(objective, micros, objective.encoder.model, stock)


@pytest.mark.parametrize("as_on_gpu", [False, True])
def test_gradients_of_long_texts_equal_those_of_their_windows_read_alone(tiny, corpus, as_on_gpu):
    texts, labels = corpus[0][:16], corpus[1][:16]
    objective = classification(tiny("bert"), texts, labels, max_length=10, max_windows=4).train()
    assert set(objective.data.tokens.windows) >= {1, 2, 4}
    stock = without_dropout(transformers.AutoModel.from_pretrained(tiny("bert"))).train()
    vectors = []
    for text in texts:
        windows = np.array_split(text.split(), -(-len(text.split()) // 8))
        inputs = [objective.encoder.tokenizer(" ".join(window), return_tensors="pt") for window in windows]
        vectors.append(torch.cat([stock(**one).last_hidden_state[0] for one in inputs]).mean(0))
    logits, truth = objective.head(torch.stack(vectors)), torch.from_numpy(labels)
    losses = functional.cross_entropy(logits, truth, reduction="none", label_smoothing=0.1)
    (losses * torch.from_numpy(objective.data.weights)).mean().backward()
    micros = collator(objective, objective.data.tokens, as_on_gpu).collate(ROWS, np.random.default_rng(0))
    assert_same_gradients(objective, micros, objective.encoder.model, stock)


def test_weights_stored_transposed_are_trained_as_any_others(tiny, corpus, tmp_path):
    folder = shutil.copytree(tiny("electra"), tmp_path / "copy")
    weights = load_file(folder / "model.safetensors")
    torch.save(
        {name: value.t().contiguous().t() for name, value in weights.items()}, folder / "pytorch_model.bin"
    )
    (folder / "model.safetensors").unlink()

    def stepped(folder):
        objective = classification(folder, *corpus).train()
        updater = Updater(objective, 0.0)
        updater.rate.fill_(1e-2)
        updater(collator(objective, objective.data.tokens, False).collate(ROWS, np.random.default_rng(0)))
        return objective.encoder.model.encoder.layer[0].attention.self.value.weight

    torch.testing.assert_close(stepped(folder), stepped(tiny("electra")), atol=1e-3, rtol=0)


@pytest.mark.parametrize("as_on_gpu", [False, True])
@pytest.mark.parametrize(("architecture", "part"), [("bert", "self"), ("mpnet", "attn")])
def test_attention_with_dropout_on_is_the_same_function(tiny, corpus, as_on_gpu, architecture, part):
    """On a CPU, dropout takes its own route through attention. At this rate it drops nothing."""
    objective = classification(tiny(architecture), *corpus).train()
    (micro,) = collator(objective, objective.data.tokens, as_on_gpu).collate(ROWS, np.random.default_rng(0))
    expected = objective.encoder(micro.batch)
    attention = getattr(objective.encoder.model.encoder.layer[0].attention, part)
    attention.dropout.p = 1e-9
    torch.testing.assert_close(objective.encoder(micro.batch), expected)
    attention.dropout.p = 0.5
    assert not torch.allclose(objective.encoder(micro.batch), expected, atol=1e-2)


@pytest.mark.parametrize("as_on_gpu", [False, True])
@pytest.mark.parametrize("architecture", ["bert", "ernie", "roberta", "mpnet", "distilbert"])
def test_masked_gradients_equal_those_of_a_padded_step(tiny, corpus, architecture, as_on_gpu):
    model, objective = masking(tiny(architecture), corpus[0])
    stock = copy.deepcopy(model)
    (micro,) = collator(objective, objective.tokens, as_on_gpu).collate(ROWS, np.random.default_rng(0))
    picks, targets, shares = micro.targets
    ids = micro.batch.slots[0]
    labels = torch.full_like(ids, -100).index_put([picks[shares > 0]], targets[shares > 0])

    def padded(flat, value):
        rows = [flat[start : start + length] for start, length in micro.batch.spans.T]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=value)

    mask = padded(torch.ones_like(ids), 0)
    stock(
        padded(ids, objective.encoder.pad_id), attention_mask=mask, labels=padded(labels, -100)
    ).loss.backward()
    assert_same_gradients(objective, [micro], model, stock)


def test_masking_follows_bert_and_spares_special_tokens(tiny):
    _, objective = masking(tiny("bert"), ["seal " * 40] * 400 + [""])
    tokenizer = objective.encoder.tokenizer
    (micro,) = collator(objective, objective.tokens, True).collate(np.arange(401), np.random.default_rng(0))
    picks, targets, shares = micro.targets
    seen = micro.batch.slots[0][picks[shares > 0]]
    assert targets[shares > 0].tolist() == [tokenizer.vocab["seal"]] * 6 * 400
    assert (seen == tokenizer.mask_token_id).float().mean() == pytest.approx(0.8, abs=0.03)
    assert (seen == tokenizer.vocab["seal"]).float().mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("architecture", ["bert", "xlnet"])
def test_whole_training_equals_a_plain_loop_with_the_full_embedding_table(tiny, corpus, architecture):
    texts, labels = corpus[0][:40], corpus[1][:40]
    objective = classification(tiny(architecture), texts, labels)
    stock = without_dropout(transformers.AutoModel.from_pretrained(tiny(architecture))).train()
    head = copy.deepcopy(objective.head)
    named = [*stock.named_parameters(), *head.named_parameters()]
    decayed = {weight for name, weight in named if weight.ndim > 1 and "embedding" not in name}
    rest = [weight for _, weight in named if weight not in decayed]
    optimizer = torch.optim.AdamW(
        [{"params": list(decayed), "weight_decay": 0.5}, {"params": rest}], weight_decay=0
    )
    rates, rng, norms = iter([1 / 3, 2 / 3, 1, 3 / 4, 2 / 4, 1 / 4]), np.random.default_rng(7), []
    for _ in range(2):
        for rows in np.split(rng.permutation(40), [16, 32]):
            rate = 1e-2 * next(rates)
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.zero_grad()
            padded_loss(stock, head, objective, texts, rows).backward()
            norms.append(torch.nn.utils.clip_grad_norm_([weight for _, weight in named], 1.0))
            optimizer.step()
    assert max(norms) > 1

    with only_used_words(objective.encoder, objective.data.tokens):
        schedule = Schedule(2, 16, 1e-2, warmup=0.34, weight_decay=0.5)
        list(train(objective, objective.data.tokens, schedule, 7, History()))
    # Not every weight is compared: where a gradient is only rounding error, Adam scales that up.
    ours = objective.encoder.model
    ids = objective.encoder.tokenizer(corpus[0][6], return_tensors="pt").input_ids
    torch.testing.assert_close(ours(ids)[0], stock(ids)[0], atol=1e-3, rtol=0)
    tables = [model.get_input_embeddings().weight for model in (ours, stock)]
    torch.testing.assert_close(*tables, atol=1e-4, rtol=0)
    torch.testing.assert_close(objective.head.weight, head.weight, atol=1e-4, rtol=0)


def test_training_ends_on_the_best_epoch_and_a_tie_goes_to_the_later(tiny, corpus):
    objective = classification(tiny("bert"), corpus[0][:16], corpus[1][:16])
    scores, states, history = [0.9, 0.5, 0.9, 0.7], [], History()

    def score():
        states.append(copy.deepcopy(objective.state_dict()))
        return scores[len(states) - 1]

    objective.score = score
    list(train(objective, objective.data.tokens, Schedule(4, 8, 1e-2), 0, history))
    assert (history.best_epoch, history.scores) == (3, scores)
    torch.testing.assert_close(objective.state_dict(), states[2], atol=0, rtol=0)
    assert not torch.equal(states[2]["head.weight"], states[3]["head.weight"])


def test_an_epochs_score_is_the_mean_of_accuracy_and_macro_f1(tiny, corpus):
    from sklearn.metrics import accuracy_score, f1_score

    objective = classification(tiny("bert"), *corpus, dev=50)
    guess = objective.head(objective.encoder.vectors(objective.dev.tokens)).argmax(1)
    truth = corpus[1][:50]
    assert objective.score() == pytest.approx(
        (accuracy_score(truth, guess) + f1_score(truth, guess, average="macro")) / 2
    )


def test_the_probe_is_scikit_learns_logistic_regression(tiny, corpus):
    from sklearn.linear_model import LogisticRegression

    encoder = Encoder.load(tiny("bert"), 64, "mean")
    data = Labelled(
        encoder.tokenize(corpus[0][:100]), np.minimum(corpus[1][:100] + np.arange(100) % 2, 2), 3, 0.5
    )
    vectors = encoder.vectors(data.tokens)
    centred = (vectors - vectors.mean(0)).numpy()
    unit = centred / np.sqrt((centred**2).sum(1).mean())
    oracle = LogisticRegression(C=1.5, tol=1e-8, max_iter=500).fit(
        unit, data.labels, sample_weight=data.weights
    )
    np.testing.assert_allclose(
        probe(encoder, data)(vectors).softmax(1).detach(), oracle.predict_proba(unit), atol=2e-3
    )


def test_divergence_is_an_error_that_names_the_setting(tiny, corpus):
    objective = classification(tiny("bert"), corpus[0][:16], corpus[1][:16])
    with pytest.raises(OutdomainError, match="learning_rate"):
        list(train(objective, objective.data.tokens, Schedule(3, 4, 1e20), 0, History()))


@pytest.mark.parametrize("task", ["classification", "masking"])
def test_a_recorded_step_can_be_replayed_on_another_micro_batch_of_its_shape(tiny, corpus, task):
    """What a CUDA graph needs of a step, checked with torch's tracer, which also refuses `.item()`."""

    def prepare():
        if task == "masking":
            objective = masking(tiny("bert"), corpus[0])[1]
            return objective.train(), objective.tokens
        objective = classification(tiny("bert"), *corpus)
        return objective.train(), objective.data.tokens

    weights = []
    for replay in (False, True):
        objective, tokens = prepare()
        plan, rng = collator(objective, tokens, as_on_gpu=True), np.random.default_rng(0)
        micros = [plan.collate(rng.permutation(120)[:16], rng)[0] for _ in range(12)]
        first, second, *_ = [micro for micro in micros if micro.shape == micros[0].shape]
        updater = Updater(objective, 0.01)
        updater.rate.fill_(1e-3)
        if replay:
            recorded = make_fx(lambda *_, step=updater, inputs=first: step([inputs]))(*first.tensors)
            updater.rate.fill_(5e-3)
            recorded(*second.tensors)
        else:
            updater([first])
            updater.rate.fill_(5e-3)
            updater([second])
        weights.append(objective.state_dict())
    torch.testing.assert_close(*weights)
