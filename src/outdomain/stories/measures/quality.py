"""`quality`: a reference-free score of one story, fitted to people's ratings and to damaged stories."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from outdomain.stories.measures.signals import Evidence, is_closed
from outdomain.stories.schemas import UNFINISHED
from outdomain.stories.text import words

WEIGHTS = Path(__file__).with_suffix(".json")
SLOPE = 1.5  # of the logistic curve, for each standard deviation of the ratings
LOW = 0.5  # a story below this is told why
FORFEIT = 2 / 3  # of its score, by a text that is no story or that breaks off
# A longer story forfeits less for breaking off: the stump is less of it, and raters overlook it there.
SHORT_WORDS = 50

NOT_A_STORY = "does not read as a story"
WEAKNESSES = {
    "fluency": "garbled or copied wording",
    "cohesion": "sentences do not follow from each other",
    "variety": "repeats its words",
    "ending": "the ending does not follow",
    "focus": "strays from its prompt or opening",
    "finish": "the last sentence seems incomplete",
    "substance": "too short",
    "sense": "makes little sense",
}


class Linear(BaseModel):
    """A function of the encoder's vector."""

    bias: float
    weights: list[float]

    def of(self, vector: np.ndarray) -> float:
        return self.bias + float(vector @ np.array(self.weights))


class Term(BaseModel):
    weight: float
    sound: float  # the signal's mean in stories that people liked


class Weights(BaseModel):
    credits: list[str]
    offset: float  # such that the average rated story gets 0.5
    terms: dict[str, Term]
    sense: Linear
    narrative: Linear

    def measures(self, text: str, evidence: Evidence) -> dict[str, Any]:
        """`quality`, its signals and `weakness`. A missing signal counts as 0."""
        signals = evidence.signals | {"sense": self.sense.of(evidence.vector)}
        narrative = float(expit(self.narrative.of(evidence.vector)))
        parts = {name: term.weight * ((signals[name] or 0) - term.sound) for name, term in self.terms.items()}
        finish = signals["finish"] or 0
        broken = max(1 - 2 * finish, 0) * min(SHORT_WORDS / len(words(text)), 1)
        kept = 1 - FORFEIT * max(1 - narrative, broken)
        quality = kept * float(expit(SLOPE * (self.offset + sum(parts.values()))))
        reasons = []
        if narrative < 0.5:
            reasons = [NOT_A_STORY]
        elif quality < LOW:
            worst, second, *_ = sorted((n for n in parts if signals[n] is not None), key=parts.__getitem__)
            named = [worst, second] if parts[second] < parts[worst] / 2 else [worst]
            reasons = [WEAKNESSES[name] for name in named]
        if narrative >= 0.5 and (broken or (finish < 1 and not is_closed(text))):
            reasons = [UNFINISHED, *(reason for reason in reasons if reason != WEAKNESSES["finish"])]
        return signals | {"narrative": narrative, "quality": quality, "weakness": "; ".join(reasons) or None}


@cache
def shipped() -> Weights:
    return Weights.model_validate_json(WEIGHTS.read_bytes())
