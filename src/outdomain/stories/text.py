"""Bring a story to plain prose, so that no measure depends on how its file was typed."""

import re
import unicodedata
from itertools import pairwise

_TYPOGRAPHY = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u200b": "", "\ufeff": ""}
)
_OPENING_TAGS = re.compile(r"\A(?:\s*<\|?[A-Za-z][\w &-]{0,30}\|?>)+")
_CONTROL_TAGS = re.compile(r"<\|\w+\|>|</?(?:s|bos|eos|pad|sep|newline)>|\[(?:sep|cls|pad)\]", re.IGNORECASE)
# De-lexicalised ROCStories (Guan et al. 2020) mask names. Left in, each mask is a run of tokens
# that a language model finds baffling once and trivial ever after.
_MASKS = re.compile(r"\[ ?(male|female|neutral) ?\]", re.IGNORECASE)
_NAMES = {"male": "John", "female": "Mary", "neutral": "Sam"}

_DETACHED_CLITIC = re.compile(r"(?<=\w) (n ?' ?t|' ?(?:s|m|d|ll|re|ve))\b(?!')", re.IGNORECASE)
_DETACHED_NOT = re.compile(r"(?<=n) ' ?t\b(?!')", re.IGNORECASE)
_DETACHED_CLOSER = re.compile(r" (?=[,;:!?%)\]]|\.(?!\w))")
_DETACHED_OPENER = re.compile(r"(?<=[(\[]) |(?<=\$) (?=\d)")
_QUOTATION = re.compile(r'"([^"]*)"')

_TITLES = ("Mr", "Mrs", "Ms", "Dr", "St", "Prof", "Jr", "Sr", "Mt", "vs")
_STOP = re.compile("".join(rf"(?<!\b(?i:{title}))" for title in _TITLES) + r"(?<![.!?])[.!?]++[\"')\]]*+ ")
_REFUSAL = re.compile(
    r"(?:(?:I'm |I am )?(?:very |so )?[Ss]orry|I apologi[sz]e|Unfortunately|As an AI\b[^.]{0,40}?)?,? ?"
    r"(?:but )?I(?: can't| cannot| won't| will not|(?:'m| am) (?:not |un)able to) "
    r"(?:(?:help|assist|comply) with (?:that|this)\b"
    r"|(?:(?:help|assist)(?: you)? (?:with|write)|fulfill?|write|generate|create|produce|provide)"
    r"\b[^.]{0,30}\b(?:request|story|content|prompt)\b)"
)
_WORD = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")


def tidy(text: str) -> str:
    """Undo line wrapping, typographic quotes, Treebank tokenisation and wholesale lower-casing.

    Ordinary one-paragraph prose comes back unchanged.
    """
    text = unicodedata.normalize("NFC", text).replace("\u2026", "...")
    text = _CONTROL_TAGS.sub(" ", _OPENING_TAGS.sub("", text))
    uncased = not any(character.isupper() for character in _MASKS.sub("", text))
    text = _MASKS.sub(lambda mask: _NAMES[mask[1].lower()], " ".join(text.split()))
    text = re.sub(r"(?:``|\u201c) ?| ?(?:''|\u201d)", '"', text).translate(_TYPOGRAPHY)
    text = _DETACHED_CLITIC.sub(lambda clitic: clitic[1].replace(" ", ""), text)
    text = _DETACHED_NOT.sub("'t", text)
    text = _DETACHED_OPENER.sub("", _DETACHED_CLOSER.sub("", text))
    text = _QUOTATION.sub(_close_up, text).strip()
    return _recase(text) if uncased else text


def story_text(text: str, prompt: str | None = None) -> str:
    """The tidied story without its control tags or a leading echo of its prompt."""
    story, echo = tidy(text), tidy(prompt or "")
    if not echo or story[: len(echo)].casefold() != echo.casefold():
        return story
    # A prompt that stops mid-sentence is the story's own first words, unless tags mark it as input.
    rest = story[len(echo) :]
    if rest[:1].isalnum() and echo[-1].isalnum():
        return story
    whole = not echo[-1].isalnum() or not rest.strip() or rest[0] in ".!?" or rest.lstrip()[0].isupper()
    return rest.lstrip(" .!?,;:") if whole or _OPENING_TAGS.match(text) else story


def is_refusal(text: str) -> bool:
    """Whether a tidied text is a chat model's short refusal, which would pass for a coherent story."""
    return bool(_REFUSAL.match(text)) and len(words(text)) < 150


def words(text: str) -> list[str]:
    """Runs of letters and digits; a contraction or a hyphenated compound is one word."""
    return _WORD.findall(text)


def sentence_starts(text: str) -> list[int]:
    """Offsets at which punctuation starts a sentence in tidied text.

    Unlike a parser, this never cuts a run-on sentence where there is no stop.
    """
    ends = (stop.end() for stop in _STOP.finditer(text))
    return [0, *(end for end in ends if end < len(text) and not text[end].islower())]


def sentences(text: str) -> list[str]:
    """The sentences that `sentence_starts` finds."""
    return [text[start:end].strip() for start, end in pairwise([*sentence_starts(text), len(text)])]


def with_capitals(text: str) -> str:
    """For a text that has capitals on its names, but on few of its sentences."""
    starts = re.findall(r"[a-z]{2}\. ([A-Za-z])", text)
    return _recase(text) if sum(map(str.islower, starts)) >= max(2, len(starts) / 2) else text


def _close_up(quotation: re.Match[str]) -> str:
    inside = quotation[1]
    # Padded on both sides, and not the narration between two quotations that an odd mark exposes.
    start = quotation.start()
    padded = inside[:1] == inside[-1:] == " " and quotation.string[start - 1 : start] in ("", " ")
    return f'"{inside.strip()}"' if padded else quotation[0]


def _recase(text: str) -> str:
    letters = list(re.sub(r"\bi\b(?!\.e\.)", "I", text))
    # After an ellipsis or a quoted question the sentence often goes on: "why?" she asked.
    stops = (stop for stop in _STOP.finditer(text) if not stop[0].endswith(('?" ', '!" ', ".. ")))
    for start in (0, *(stop.end() for stop in stops)):
        first = start + (text[start : start + 1] in ('"', "'", "("))
        if first < len(letters):
            letters[first] = letters[first].upper()
    return "".join(letters)
