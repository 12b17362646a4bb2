"""A chat model on this machine. Its answer is read from the probabilities of the digits, in one pass."""

import math
from collections.abc import Generator, Iterator, Sequence
from functools import cached_property

import torch

from outdomain.errors import OutdomainError
from outdomain.files import digest
from outdomain.neural.causal import LanguageModel
from outdomain.neural.checkpoints import fetch
from outdomain.neural.loading import gpu_memory
from outdomain.neural.precision import fastest
from outdomain.neural.trie import merges, tries
from outdomain.settings import Checkpoint, Precision
from outdomain.stories.judge.questions import Answer, Question

TOO_LONG = "the question is longer than the judge can read"

_AT_ONCE = 64  # questions whose shared openings are looked for together
_BRANCHES = 384  # tokens that a pass may hold beside its longest question, such as the other criteria


class Local:
    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        try:
            self.checkpoint, self.precision, self.folder = checkpoint, precision, fetch(checkpoint)
        except OutdomainError as error:
            raise OutdomainError(f"{error} A hosted judge needs its address as `server`.") from error
        version = digest(self.folder) if checkpoint.is_local else f"{checkpoint.name}@{self.folder.name}"
        self.identity: tuple[object, ...] = (version, precision)

    @cached_property
    def model(self) -> LanguageModel:
        model = LanguageModel.load(self.folder, self.checkpoint.trust_remote_code)
        if not model.tokenizer.chat_template:
            raise OutdomainError(
                f"{self.checkpoint.name} has no chat template, so it cannot be a judge. Name a chat model, "
                "whose name usually ends in Instruct."
            )
        return fastest(model, self.precision)

    def _tokens(self, text: str) -> list[int]:
        return list(self.model.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _context(self, question: Question) -> list[int]:
        """All that comes before the digit. Some tokenizers join the space to it, and some do not."""
        tokenizer, text = self.model.tokenizer, question.text
        for token in tokenizer.all_special_tokens:
            text = text.replace(token, " ")
        chat = tokenizer.apply_chat_template(
            [{"role": "user", "content": text}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        return self._tokens(f"{chat}{question.lead_in} 1")[:-1]

    def _expected(self, question: Question, logits: torch.Tensor) -> Answer:
        choices = range(1, question.choices + 1)
        digits = [self._tokens(f"{question.lead_in} {choice}")[-1] for choice in choices]
        shares = logits[digits].double().softmax(0).tolist()
        return Answer(sum(choice * share for choice, share in zip(choices, shares, strict=True)), True)

    def answers(self, questions: Sequence[Question]) -> Generator[tuple[Question, Answer], None, None]:
        with gpu_memory("Name a smaller judge, or put it behind a server."):
            for start in range(0, len(questions), _AT_ONCE):
                yield from self._batch(questions[start : start + _AT_ONCE])

    @torch.inference_mode()
    def _batch(self, questions: Sequence[Question]) -> Iterator[tuple[Question, Answer]]:
        model, fitting, sequences = self.model, [], []
        for question in questions:
            if len(context := self._context(question)) > (model.positions or math.inf):
                yield question, Answer(trouble=TOO_LONG)
            else:
                fitting.append(question)
                sequences.append(context)
        budget = (max(map(len, sequences), default=0) + _BRANCHES) * merges(model.model)
        for trie in tries(sequences, budget):
            ends = torch.tensor([path[-1] for path in trie.paths.values()], device=model.device)
            ends, rows = ends.unique(return_inverse=True)
            logits, _ = model.logits(ends, **trie.inputs(model.device), use_cache=False)
            for number, row in zip(trie.paths, rows.tolist(), strict=True):
                yield fitting[number], self._expected(fitting[number], logits[row])
