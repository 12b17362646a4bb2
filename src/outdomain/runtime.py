"""The device, the cores and the progress line. Importing this needs only the standard library."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import torch

T = TypeVar("T")


def cpus() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    """The threads that this process should use: its job's share in the workflow, else every core."""
    return int(os.environ.get("OMP_NUM_THREADS") or cpus())


def device() -> "torch.device":
    """The first visible GPU, else the CPU."""
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def gpus() -> list[str]:
    """The cards that this process may use, as CUDA_VISIBLE_DEVICES names them. It does not import torch."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [card for card in visible.split(",") if card and card != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return listed.stdout.split() if listed.returncode == 0 else []


listeners: list[Callable[[str], object]] = []
"""Also told of progress. A job's own output goes to its log, so the workflow adds the terminal here."""


def tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
    for listener in listeners:
        listener(line)


def progress(items: Iterable[T], what: str, total: int | None = None, every: float = 20) -> Iterator[T]:
    """Yield `items`, with a line after `every` seconds, then less often. Jobs' bars would garble."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    start = last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - last >= every and done != total:
            last, every = now, min(2 * every, 300)
            left = f" of {total}, about {(now - start) / done * (total - done):.0f} s left" if total else ""
            tell(f"{what}: {done}{left}")
