"""A judge's answers, kept as they arrive. The file holds digests and numbers: no story, reply or key."""

import hashlib
import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import Protocol

from outdomain.home import cache
from outdomain.runtime import progress, tell
from outdomain.stories.judge.questions import Answer, Question
from outdomain.wording import counted

UNREADABLE = "the judge's reply was not an answer"


class Backend(Protocol):
    identity: tuple[object, ...]  # all that decides an answer, but for the question

    def answers(self, questions: Sequence[Question]) -> Generator[tuple[Question, Answer], None, None]:
        """Each question with its answer, in any order."""


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class Cached:
    def __init__(self, backend: Backend) -> None:
        self.backend, self.path = backend, cache() / "judge" / f"{_digest(backend.identity)}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._known = dict(self._read())

    def _read(self) -> Iterator[tuple[str, Answer]]:
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError):  # a run that was killed may have left half a line
                key, *answer = json.loads(line)
                yield key, Answer(*answer)

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        keys = {question: _digest(question) for question in questions}
        if due := [question for question, key in keys.items() if key not in self._known]:
            tell(f"Asking the judge {counted(len(due), 'question')}; {len(keys) - len(due):,} are cached.")
            with self.path.open("ab", buffering=0) as file, closing(self.backend.answers(due)) as answers:
                for question, answer in progress(answers, "Questions answered", len(due)):
                    self._known[keys[question]] = answer
                    if answer.trouble in (None, UNREADABLE):  # any other may pass, so a later run asks again
                        file.write(b"\n" + json.dumps([keys[question], *answer]).encode())
        return [self._known[keys[question]] for question in questions]
