"""A sentence-transformers checkpoint run by that library, which defines prompts and the rarer poolings."""

import copy
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch

from outdomain import runtime
from outdomain.neural.loading import installed_code_only, loading
from outdomain.neural.precision import PROBES, prepacked, same_vectors
from outdomain.neural.tokens import cut, words_of

# A window is handed over as text, and a word that was cut in two then takes a few more tokens.
_SPARE_TOKENS = 3


class SentenceEncoder:
    def __init__(self, folder: Path, max_length: int, max_windows: int, trust_remote_code: bool) -> None:
        from sentence_transformers import SentenceTransformer

        with loading(folder):
            model = SentenceTransformer(
                str(folder),
                device="cpu",
                local_files_only=True,
                trust_remote_code=trust_remote_code,
                model_kwargs=installed_code_only(folder, trust_remote_code),
            )
        self.model, self.max_windows, self.dtype = model.to(runtime.device()), max_windows, torch.float32
        self.room: int | None = None  # for a text's own tokens; static embeddings take any number
        if hasattr(model[0], "auto_model"):
            model.max_seq_length = min(model.max_seq_length or max_length, max_length)
            prompt = model.prompts.get(model.default_prompt_name) or ""
            self.room = max(1, model.max_seq_length - len(model.tokenizer(prompt).input_ids))
        self.in_use = threading.Lock()  # `encode` stores its options in the tokenizer

    def converted(self, dtype: torch.dtype) -> Self:
        clone = copy.copy(self)
        clone.model, clone.dtype = prepacked(self.model, dtype), dtype
        return clone

    def agrees_with(self, exact: Self) -> bool:
        return same_vectors(*(torch.from_numpy(one.embed(PROBES)[0]) for one in (self, exact)))

    def embed(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each text's mean over its windows, and whether it was truncated."""
        with self.in_use:
            windows, truncated = self._windows(texts)
            found = self.model.encode([one for text in windows for one in text], show_progress_bar=False)
        counts = np.array([len(text) for text in windows], dtype=np.int64)
        found = np.asarray(found, np.float32).reshape(counts.sum(), self.model.get_embedding_dimension())
        firsts = np.cumsum(counts) - counts
        vectors = found[firsts]
        for row in np.flatnonzero(counts > 1):
            mean = found[firsts[row] :][: counts[row]].mean(0)
            unit = type(self.model[-1]).__name__ == "Normalize"
            vectors[row] = mean / max(float(np.linalg.norm(mean)), 1e-12) if unit else mean
        return vectors, truncated

    def _windows(self, texts: Sequence[str]) -> tuple[list[list[str]], np.ndarray]:
        windows, truncated = [[text] for text in texts], np.zeros(len(texts), dtype=bool)
        if self.room is None:
            return windows, truncated
        tokenizer, room = self.model.tokenizer, max(1, self.room - _SPARE_TOKENS)
        most = max(self.room, room * self.max_windows)
        for row, (words, truncated[row]) in enumerate(words_of(tokenizer, texts, most)):
            if len(words) > self.room:
                windows[row] = tokenizer.batch_decode(cut(words, room))
        return windows, truncated
