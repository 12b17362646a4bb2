"""Replaying a training step as a CUDA graph.

A step on short texts is hundreds of small kernels, and launching them from Python takes several
times longer than running them. A graph launches them all at once, for inputs of one shape.
"""

from collections.abc import Callable

import torch

from outdomain.classifiers.learners.transformer.objective import Lesson

Step = Callable[[list[Lesson]], None]


class Replayed:
    """Runs `step`, from a graph once a lesson's shape has been seen before.

    The first step of each shape runs as usual. That is the warm-up which capture needs, without
    updates to undo, and it spares a shape that never returns the cost of a capture.
    """

    def __init__(self, step: Step, device: torch.device) -> None:
        self.step = step
        self.device = device
        self.inputs: dict[object, Lesson] = {}
        self.graphs: dict[object, torch.cuda.CUDAGraph] = {}
        # A step leaves nothing behind in the pool, so its graphs may share it in any order.
        self.pool = torch.cuda.graph_pool_handle()

    def __call__(self, lessons: list[Lesson]) -> None:
        (lesson,) = lessons
        if lesson.shape not in self.inputs:
            self.inputs[lesson.shape] = lesson.to(self.device)
            self.step([self.inputs[lesson.shape]])
            return
        inputs = self.inputs[lesson.shape]
        for fixed, fresh in zip(inputs.tensors, lesson.tensors, strict=True):
            fixed.copy_(fresh.pin_memory(), non_blocking=True)
        if lesson.shape not in self.graphs:
            graph = torch.cuda.CUDAGraph()
            # cuBLAS keeps a workspace a stream: graphs that run at once must not share one.
            with torch.cuda.graph(graph, pool=self.pool, stream=torch.cuda.current_stream()):
                self.step([inputs])  # recorded, not run
            self.graphs[lesson.shape] = graph
        self.graphs[lesson.shape].replay()
