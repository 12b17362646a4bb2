"""Checking replayed steps and falling back, on the CPU, with stand-ins for CUDA's graphs. Dropout is on."""

import numpy as np
import pytest
import torch

from outdomain.classifiers.learners.transformer.classifier import Classification, Head, Labelled
from outdomain.classifiers.learners.transformer.graphs import CHECKED_REPLAYS, Replayed
from outdomain.classifiers.learners.transformer.loop import Collator, Updater
from outdomain.classifiers.learners.transformer.streams import SeedStream
from outdomain.neural.encoder import Encoder

STEPS = 16


class StandIn:
    """A capture runs nothing, and a replay runs the step on whatever its inputs then hold."""

    device = torch.device("cpu")
    random_state = staticmethod(torch.get_rng_state)
    rewind = abandon = staticmethod(torch.set_rng_state)

    def __init__(self):
        self.replays = 0

    def capture(self, work):
        def replay():
            self.replays += 1
            self.run(work)

        return replay

    def run(self, work):
        work()

    def upload(self, fixed, fresh):
        fixed.copy_(fresh)


class KeepsItsInputs(StandIn):
    def upload(self, fixed, fresh):
        pass


class RepeatsItsDropout(StandIn):
    """Right at its first replay."""

    def run(self, work):
        torch.set_rng_state(self.__dict__.setdefault("first", torch.get_rng_state()))
        work()


class KeepsItsRate(StandIn):
    def run(self, work):
        rate = self.updater.rate.clone()
        self.updater.rate.copy_(self.__dict__.setdefault("first", rate))
        work()
        self.updater.rate.copy_(rate)


class DoesNothing(StandIn):
    def run(self, work):
        pass


class WritesNaN(StandIn):
    def run(self, work):
        work()
        self.updater.squares[0].fill_(torch.nan)


class BreaksOffItsCapture(StandIn):
    def capture(self, work):
        work()
        raise RuntimeError("operation not permitted when stream is capturing\nand much more")


@pytest.fixture(scope="module")
def trained(tiny, corpus):
    def run(backend=None):
        encoder = Encoder.load(tiny("bert"), 64, "mean")
        data = Labelled(encoder.tokenize(corpus[0]), corpus[1], 3)
        objective = Classification(encoder, Head(encoder.width, 3), data, data, 0.1).train()
        collator, rng = Collator(objective, data.tokens), np.random.default_rng(0)
        collator.on_cpu, collator.replays = False, True
        update = updater = Updater(objective, 0.01)
        if backend:
            backend.updater, update = updater, Replayed(updater, updater.state, backend)
        with SeedStream(0, StandIn.device).active():
            for step in range(STEPS):
                updater.rate.fill_(1e-3 * (1 + step))
                update(collator.collate(rng.permutation(120)[:8], rng))
            return update, (updater.state, torch.get_rng_state())

    return run


@pytest.fixture(scope="module")
def plain(trained):
    return trained()[1]


def test_sound_graphs_are_used_and_end_where_the_plain_loop_does(trained, plain, capsys):
    backend = StandIn()
    replayed, state = trained(backend)
    torch.testing.assert_close(state, plain, atol=0, rtol=0)
    assert len(replayed.graphs) > 1
    assert backend.replays == STEPS - len(replayed.inputs) > CHECKED_REPLAYS * len(replayed.graphs)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (KeepsItsInputs, "differed"),
        (RepeatsItsDropout, "differed"),
        (KeepsItsRate, "differed in their weights"),
        (DoesNothing, "differed"),
        (WritesNaN, "differed in their mean squared gradients"),
        (BreaksOffItsCapture, "could not be recorded. operation not permitted when stream is capturing"),
    ],
)
def test_a_faulty_graph_is_reported_once_and_leaves_no_trace(trained, plain, capsys, faulty, cause):
    replayed, state = trained(faulty())
    torch.testing.assert_close(state, plain, atol=0, rtol=0)
    (message,) = capsys.readouterr().err.splitlines()
    assert "without CUDA graphs" in message
    assert cause in message
    assert not replayed.graphs
