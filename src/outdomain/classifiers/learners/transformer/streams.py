"""Keeping seeds apart when they share a process."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


class SeedStream:
    """A seed's own random state and, on a GPU, its own CUDA stream.

    What runs inside `with stream.active()` neither sees nor disturbs other seeds or the caller.
    """

    def __init__(self, seed: int, device: torch.device) -> None:
        self.device = device
        self.cpu_state = torch.Generator().manual_seed(seed).get_state()
        if device.type == "cuda":
            self.generator = torch.Generator(device).manual_seed(seed)
            self.stream = torch.cuda.Stream(device)
            self.stream.wait_stream(torch.cuda.current_stream(device))

    @contextmanager
    def active(self) -> Iterator[None]:
        with torch.random.fork_rng(devices=[]):
            torch.set_rng_state(self.cpu_state)
            if self.device.type == "cuda":
                with self._on_gpu():
                    yield
            else:
                yield
            self.cpu_state = torch.get_rng_state()

    @contextmanager
    def _on_gpu(self) -> Iterator[None]:
        # Dropout draws from the default generator. Pointing that at the seed's state, where
        # set_state would copy into it, ties each graph captured here to this seed alone.
        default = torch.cuda.default_generators[self.stream.device_index]
        outside = default.graphsafe_get_state()
        default.graphsafe_set_state(self.generator)
        try:
            with torch.cuda.stream(self.stream):
                yield
        finally:
            self.generator = default.graphsafe_get_state()  # a new one, after a failed capture
            default.graphsafe_set_state(outside)

    def finish(self) -> None:
        if self.device.type == "cuda":
            self.stream.synchronize()


def interleave(runs: list[tuple[SeedStream, Iterator[None]]]) -> None:
    """Advance the runs a step each in turn, so that a GPU has work from all of them queued."""
    running = list(runs)
    while running:
        for stream, steps in list(running):
            with stream.active():
                try:
                    next(steps)
                except StopIteration:
                    running.remove((stream, steps))
                    stream.finish()
