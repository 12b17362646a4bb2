"""Replaying a training step as a CUDA graph, for as long as that gives what the plain step gives.

A step on short texts is hundreds of small kernels, and launching them from Python takes several
times longer than running them. A graph launches them all at once, for inputs of one shape.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import torch
from torch import Tensor

from outdomain import runtime
from outdomain.classifiers.learners.transformer.objective import MicroBatch

Step = Callable[[list[MicroBatch]], None]
State = Mapping[str, Sequence[Tensor]]
"""Every tensor that a step changes, by kind."""

# One replay cannot show that the next will draw new dropout masks and read a new learning rate.
CHECKED_REPLAYS = 2
# Of the size of the step. A GPU sums in any order, and Adam scales up a gradient that is only rounding error.
TOLERANCE = 0.1


class CudaGraphs:
    """All that replaying asks of CUDA."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        # A step leaves nothing behind in the pool, so its graphs may share it in any order.
        self.pool = torch.cuda.graph_pool_handle()

    def capture(self, work: Callable[[], None]) -> Callable[[], None]:
        """Record `work` without running it."""
        graph = torch.cuda.CUDAGraph()
        # cuBLAS keeps a workspace a stream: graphs that run at once must not share one.
        with torch.cuda.graph(graph, pool=self.pool, stream=torch.cuda.current_stream()):
            work()
        return graph.replay

    def upload(self, fixed: Tensor, fresh: Tensor) -> None:
        fixed.copy_(fresh.pin_memory(), non_blocking=True)

    def random_state(self) -> Tensor:
        return torch.cuda.get_rng_state(self.device)

    def rewind(self, state: Tensor) -> None:
        """In place, since graphs stay tied to the generator that they were captured with."""
        torch.cuda.set_rng_state(state, self.device)

    def abandon(self, state: Tensor) -> None:
        """Go on from `state` with a new generator: one whose capture broke off refuses to draw again."""
        generator = torch.Generator(self.device)
        generator.set_state(state)
        torch.cuda.default_generators[self.device.index].graphsafe_set_state(generator)


class Replayed:
    """Runs `step`, from a graph once a micro-batch's shape has been seen before.

    The first step of each shape runs as usual. That is the warm-up which capture needs, and it spares a
    shape that never returns the cost of a capture. A graph's first replays are undone and taken again
    plainly, so no step that is kept comes from a graph that has not passed.
    """

    def __init__(self, step: Step, state: State, backend: CudaGraphs) -> None:
        self.step = step
        self.state = state
        self.backend = backend
        self.inputs: dict[object, MicroBatch] = {}
        self.graphs: dict[object, Callable[[], None]] = {}
        self.checks: Counter[object] = Counter()
        self.failed = False

    def __call__(self, micros: list[MicroBatch]) -> None:
        micro = micros[0]
        if self.failed or len(micros) > 1:
            self.step(micros)
        elif micro.shape not in self.inputs:
            self.inputs[micro.shape] = micro.to(self.backend.device)
            self.step([self.inputs[micro.shape]])
        elif self.checks[micro.shape] >= CHECKED_REPLAYS:
            self._replay(micro)
        elif fault := self._checked_step(micro):
            self.failed = True
            self.graphs.clear()
            runtime.tell(f"Training goes on without CUDA graphs, which is slower: {fault}")

    def _replay(self, micro: MicroBatch) -> None:
        inputs = self.inputs[micro.shape]
        if micro.shape not in self.graphs:  # on the old inputs, so that a graph that keeps them is caught
            self.graphs[micro.shape] = self.backend.capture(lambda: self.step([inputs]))
        for fixed, fresh in zip(inputs.tensors, micro.tensors, strict=True):
            self.backend.upload(fixed, fresh)
        self.graphs[micro.shape]()

    def _checked_step(self, micro: MicroBatch) -> str | None:
        """Take the plain step, and say what is wrong with the replayed one, if anything is."""
        self.checks[micro.shape] += 1
        live = {kind: [tensor.detach() for tensor in tensors] for kind, tensors in self.state.items()}
        spare = {kind: [tensor.clone() for tensor in tensors] for kind, tensors in live.items()}
        random, fault = self.backend.random_state(), None
        try:
            self._replay(micro)
            self.backend.rewind(random)
        except RuntimeError as error:
            self.backend.abandon(random)
            fault = "a step could not be recorded. " + str(error).strip().partition("\n")[0]
        sizes = {kind: _distance(live[kind], spare[kind]) for kind in live}
        for kind in live:  # a swap, so that the check needs one copy of the state and not two
            for tensor, before in zip(live[kind], spare[kind], strict=True):
                replayed = tensor.clone()
                tensor.copy_(before)
                before.copy_(replayed)
        self.step([micro])
        differing = [
            kind for kind in live if not _distance(live[kind], spare[kind]) <= TOLERANCE * sizes[kind]
        ]
        if differing and not fault:
            return f"a replayed step and a plain one differed in their {differing[0]}."
        return fault


def _distance(these: Iterable[Tensor], those: Iterable[Tensor]) -> float:
    return float(torch.stack([torch.dist(a, b) for a, b in zip(these, those, strict=True)]).norm())
