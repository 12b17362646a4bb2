import math

import numpy as np
import pytest
import torch
from scipy.optimize import linprog
from scipy.spatial.distance import cdist, jensenshannon
from scipy.stats import entropy

from outdomain.neural.causal import LanguageModel
from outdomain.stories.settings import Tuning
from outdomain.stories.svo import Triple
from outdomain.stories.transfer import losses, objects
from outdomain.stories.transfer.answers import other_contexts
from outdomain.stories.transfer.tuning import token_losses, tune

PREDICTED, OTHER, FIRST = [0.5, 0.25, 0.25], [0.1, 0.6, 0.3], torch.tensor([0])
LOGS = torch.tensor([PREDICTED]).log()
TRIPLES = [Triple("hen", "ate", "corn"), Triple("hen", "laid", "eggs"), Triple("he", "'ll pop", "it")]


def test_divergences():
    assert losses.kl(LOGS, FIRST).item() == pytest.approx(math.log(2))
    assert losses.jensen_shannon(LOGS, FIRST).item() == pytest.approx(
        jensenshannon([1, 0, 0], PREDICTED) ** 2, 1e-5
    )
    both_ways = entropy(PREDICTED, OTHER) + entropy(OTHER, PREDICTED)
    assert losses.symmetric_kl(LOGS, torch.tensor([OTHER]).log()).item() == pytest.approx(both_ways)


def test_wasserstein_is_the_cheapest_transport():
    points = np.array([[0.0, 0], [3, 4], [1, 0]])
    margins = np.vstack([np.kron(np.eye(3), np.ones(3)), np.kron(np.ones(3), np.eye(3))])
    cheapest = linprog(cdist(points, points).ravel(), A_eq=margins, b_eq=[*PREDICTED, 1, 0, 0]).fun
    assert losses.wasserstein(LOGS, FIRST, torch.tensor(points).float()).item() == pytest.approx(cheapest)


def test_the_loss_is_on_the_object_and_the_end_token_only(distilgpt2):
    batch = objects.examples(distilgpt2, [Triple("girl", "opened", "door")], ended=True)
    assert distilgpt2.tokenizer.decode(batch[0].target) == " door<|endoftext|>"
    ids = torch.tensor([distilgpt2.tokenizer("girl opened door<|endoftext|>")["input_ids"]])
    with torch.no_grad():
        found = token_losses(distilgpt2, distilgpt2.merge(batch)[0], batch, "kl", Tuning())
        expected = distilgpt2.model(ids, labels=ids.masked_fill(torch.arange(4) < 2, -100)).loss
    assert len(found) == 2
    assert found.mean().item() == pytest.approx(expected.item(), abs=1e-4)


def test_a_merged_batch_has_the_gradient_of_its_separate_examples(tiny_gpt2):
    gradients = []
    for budget in (384, 0):
        model = LanguageModel.load(tiny_gpt2)
        model.budget, batch = budget, objects.examples(model, TRIPLES, ended=True)
        for trie in model.merge(batch):
            token_losses(model, trie, batch, "kl", Tuning()).sum().backward()
        gradients.append(torch.cat([weight.grad.ravel() for weight in model.model.parameters()]))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def tuned(folder, loss, seed=0, **settings):
    model = LanguageModel.load(folder)
    training, watched = objects.examples(model, TRIPLES, ended=True), objects.examples(model, TRIPLES)
    return model, tune(model, training, watched, loss, Tuning(learning_rate=1e-2, **settings), seed)


@pytest.mark.parametrize("loss", ["kl", "r3f", "wasserstein", "js"])
def test_each_loss_falls(tiny_gpt2, loss):
    _, history = tuned(tiny_gpt2, loss, epochs=30)
    assert history[-1].loss < 0.9 * history[1].loss


def test_a_tuned_model_answers_and_stops(tiny_gpt2):
    model, history = tuned(tiny_gpt2, "kl", epochs=80)
    assert objects.predict(model, ["hen ate", "hen laid", "he'll pop"], 9) == [" corn", " eggs", " it"]
    assert history[-1].held_out_likelihood > history[0].held_out_likelihood


def test_the_seed_decides_a_run_and_leaves_the_global_state_alone(tiny_gpt2):
    state = torch.get_rng_state()
    first, again, other = (tuned(tiny_gpt2, "r3f", seed, batch_size=1, epochs=2)[1] for seed in (0, 0, 1))
    assert first == again != other
    assert len(first) == 1 + 2 * len(TRIPLES)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("contexts", [[1, 2], [1, 1, 1, 1, 2], [1, 2, 3, 1, 2, 3, 3]])
def test_each_tuple_is_paired_with_a_different_context(contexts):
    partners = other_contexts(contexts)
    assert all(contexts[partners[row]] != context for row, context in enumerate(contexts))
    assert other_contexts([1, 1]) == other_contexts([1]) == {}
