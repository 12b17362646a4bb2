"""A model behind an OpenAI-compatible server. No message made here holds the key."""

import math
import os
import re
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import openai

from outdomain.errors import OutdomainError
from outdomain.stories.judge.cache import UNREADABLE
from outdomain.stories.judge.questions import REMINDER, Answer, Question, read_reply
from outdomain.stories.judge.settings import ServerJudge

RATE_LIMIT = "the server's rate limit outlasted the retries"
TIMEOUT = "the server did not answer in time"
UNREACHABLE = "the server could not be reached"
FAILED = "the server failed"
REFUSED = "the server refused the question, perhaps for its length"

_MOST_FAILURES = 12  # in a row. The server is then taken to be down
_TRIAL = "Answer with the digit 1 and nothing else."
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}


class _Trouble(Exception):
    """One of the reasons above, and what the server said of it."""


class Server:
    def __init__(self, settings: ServerJudge) -> None:
        self.settings = settings
        self.identity: tuple[object, ...] = (settings.server, settings.model, settings.max_tokens)

    @cached_property
    def _key(self) -> str:
        """Read only once a question is due, so that cached answers need none."""
        if not (name := self.settings.key_variable):
            return ""
        if not re.fullmatch(r"[!-~]+", key := os.environ.get(name, "").strip()):
            raise OutdomainError(f"The environment variable {name} holds no key. Set it to the server's key.")
        return key

    @cached_property
    def _client(self) -> openai.OpenAI:
        settings = self.settings
        is_here = re.fullmatch(
            r"localhost|127\.[\d.]+|::1|0\.0\.0\.0", urlsplit(settings.server).hostname or ""
        )
        return openai.OpenAI(
            base_url=settings.server,
            api_key=self._key or "none",  # left out, the client would send OPENAI_API_KEY to any server
            timeout=settings.timeout,
            max_retries=settings.retries,
            # Stories go to the named server alone: not where it redirects, nor to a proxy if it is local.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not is_here, event_hooks={"request": [self._named_key_only]}
            ),
        )

    def _named_key_only(self, request: Any) -> None:
        """The client would send any server the account's ids and OPENAI_CUSTOM_HEADERS, keys and all."""
        if self.settings.key_variable != "OPENAI_API_KEY":
            for name in set(request.headers) - _PLAIN_HEADERS:
                del request.headers[name]
            request.headers["Authorization"] = f"Bearer {self._client.api_key}"

    def _quoted(self, error: openai.APIStatusError) -> str:
        """What the server said. It may repeat the key, or some of it."""
        words = error.response.text[:2000].split()
        parts = [self._key[at : at + 6] for at in range(max(len(self._key) - 5, 1))] if self._key else []
        said = " ".join("..." if any(part in word for part in parts) else word for word in words)
        return f"status {error.status_code}, {said[:300]!a}"

    def _complete(self, text: str, options: dict[str, Any]) -> Any:
        """The server's first choice. The client waits and asks again where that may help."""
        settings = self.settings
        try:
            choice = self._client.chat.completions.create(
                model=settings.model, messages=[{"role": "user", "content": text}], **options
            ).choices[0]
            if isinstance(choice.message.content, str | None):
                return choice
        except openai.AuthenticationError:
            fix = (
                f"Check {name}" if (name := settings.key_variable) else "Name its variable as `key_variable`"
            )
            raise OutdomainError(f"{settings.server} wants a valid key. {fix}.") from None
        except openai.APITimeoutError:
            raise _Trouble(TIMEOUT, f"{settings.timeout:g} seconds") from None
        except openai.APIConnectionError:
            raise _Trouble(UNREACHABLE, "no connection") from None
        except openai.APIStatusError as error:
            status = error.status_code
            kind = RATE_LIMIT if status == 429 else REFUSED if status in (400, 413, 422) else FAILED
            raise _Trouble(kind, self._quoted(error)) from None
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            pass  # the client does not check what it is sent
        raise _Trouble(FAILED, "its reply is not a chat completion")

    @cached_property
    def _options(self) -> dict[str, Any]:
        """The most that the server accepts. Some give no probabilities, and some fix the temperature."""
        greedy = {"temperature": 0, "max_tokens": self.settings.max_tokens}
        reasoning = {"max_completion_tokens": self.settings.max_tokens}
        for options in (greedy | {"logprobs": True, "top_logprobs": 5}, greedy, reasoning):
            try:
                self._complete(_TRIAL, options)
                return options
            except _Trouble as trouble:
                kind, said = trouble.args
                if kind not in (REFUSED, FAILED):
                    break
        cause = "the server refused it" if kind == REFUSED else kind
        raise OutdomainError(
            f"A trial question to '{self.settings.model}' at {self.settings.server} got no answer: {cause} "
            f"({said}). Check the model's name, that the server is up, and whether its address ends in /v1."
        )

    def _answer(self, question: Question, options: dict[str, Any]) -> Answer:
        for text in (question.text, f"{question.text} {REMINDER}"):
            try:
                choice = self._complete(text, options)
            except _Trouble as trouble:
                return Answer(trouble=trouble.args[0])
            reply, cut_off = choice.message.content or "", choice.finish_reason == "length"
            if (value := read_reply(reply, question.choices, cut_off)) is not None:
                expected = _expected(choice, value, question.choices)
                return Answer(value) if expected is None else Answer(expected, True)
        return Answer(trouble=UNREADABLE)

    def answers(self, questions: Sequence[Question]) -> Generator[tuple[Question, Answer], None, None]:
        options, failures, pool = self._options, 0, ThreadPoolExecutor(self.settings.concurrency)
        try:
            asked = {pool.submit(self._answer, question, options): question for question in questions}
            for future in as_completed(asked):
                yield asked[future], (answer := future.result())
                failures = 0 if answer.trouble in (None, UNREADABLE, REFUSED) else failures + 1
                if failures == _MOST_FAILURES:
                    raise OutdomainError(
                        f"{failures} questions in a row got no answer from {self.settings.server}: "
                        f"{answer.trouble}. Run again once it is well, or lower `concurrency` or raise "
                        "`timeout`. The answers so far are kept."
                    )
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _expected(choice: Any, value: float, choices: int) -> float | None:
    """The mean of the choices under their probabilities, if the reply's first digit is its answer."""
    tokens = getattr(choice.logprobs, "content", None) or ()
    # The tokens may begin with the model's reasoning, so the reply's digits are counted from the end.
    said = len(re.findall(r"\d", choice.message.content.rpartition("</think>")[2]))
    first = next(iter([token for token in tokens for _ in re.findall(r"\d", token.token)][-said:]), None)
    if first is None or first.token.strip() != f"{value:g}":
        return None
    digits = {str(digit): digit for digit in range(1, choices + 1)}
    shares = [
        (digits[other.token.strip()], math.exp(other.logprob))
        for other in first.top_logprobs or ()
        if other.token.strip() in digits
    ]
    total = sum(share for _, share in shares)
    return sum(digit * share for digit, share in shares) / total if total > 0.5 else None
