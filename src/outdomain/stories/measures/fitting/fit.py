"""One linear score for both aims: to follow the ratings, and to put a story above its damaged copy."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from outdomain.neural.causal import Floats
from outdomain.stories.measures.fitting.examples import CREDITS, Training
from outdomain.stories.measures.fitting.library import Library
from outdomain.stories.measures.quality import Linear, Term, Weights
from outdomain.stories.measures.signals import Story
from outdomain.stories.text import words

# The least weight of each signal. Raters forgave a generator's token limit, and saw no very short texts.
FLOORS = {"fluency": 0, "cohesion": 0, "variety": 0, "ending": 0, "focus": 0, "finish": 0.25, "substance": 1}
SIGNAL_PENALTY, VECTOR_PENALTY = 0.05, 5.0  # ridge penalties, on standardised columns
PAIR_WEIGHT, MARGIN = 2.0, 0.3  # the margin is in standard deviations of the ratings
BETWEEN_SETS = 0.5  # of a gap between two sets' mean ratings is laid to the stories, the rest to the raters
FEW_WEIGHT = 5  # of each short story and other text, beside the many rated stories


def fit(training: Training, library: Library) -> Weights:
    def matrix(stories: Sequence[Story]) -> Floats:
        found = library.read(stories)
        signals = [[evidence.signals[name] or 0 for name in FLOORS] for evidence in found]
        return np.hstack([signals, [evidence.vector for evidence in found]])

    sets = [
        (matrix(rated.stories), np.array(rated.ratings), rated.stories) for rated in training.rated.values()
    ]
    whole = matrix([pair.whole for pair in training.pairs])
    weights = _score(sets, whole - matrix([pair.damaged for pair in training.pairs]))
    average = np.mean([rows.mean(0) for rows, _, _ in sets], 0)
    sound = np.mean([rows[ratings >= np.quantile(ratings, 0.9)].mean(0) for rows, ratings, _ in sets], 0)

    count = len(FLOORS)
    terms = {
        name: Term(weight=_short(weights[at]), sound=_short(sound[at])) for at, name in enumerate(FLOORS)
    }
    sense = _linear(weights[count:], average[count:])
    terms["sense"] = Term(weight=1, sound=_short(sense.of(sound[count:])))
    stories = np.vstack([*(rows for rows, _, _ in sets), np.unique(whole, axis=0)])
    others = matrix([text for texts in training.other_texts.values() for text in texts])
    return Weights(
        credits=CREDITS,
        offset=_short(weights @ (sound - average)),
        terms=terms,
        sense=sense,
        narrative=_narrative(
            *(rows[:, count:] for rows in (stories, matrix(training.short_stories), others))
        ),
    )


def _score(sets: Sequence[tuple[Floats, Floats, Sequence[Story]]], gaps: Floats) -> Floats:
    """Ridge regression on the ratings, plus a squared hinge on each row of `gaps`: whole less damaged.

    Each set counts alike. Its mean and the part that length explains are taken out of its ratings and
    its columns, so that the score does not learn its raters' liking for length. The sets' means are rows of
    their own, as nothing else says how a short, plain story compares with a long one.
    """
    blocks = []
    for rows, ratings, stories in sets:
        known = np.column_stack([np.ones(len(rows)), np.log([len(words(story.text)) for story in stories])])
        block = np.column_stack([rows, ratings / ratings.std()])
        block -= known @ np.linalg.lstsq(known, block)[0]
        blocks.append(block / np.sqrt(len(rows) * len(sets)))
    unit = np.mean([ratings.std() for _, ratings, _ in sets])
    means = np.array([[*rows.mean(0), BETWEEN_SETS * ratings.mean() / unit] for rows, ratings, _ in sets])
    blocks.append((means - means.mean(0)) / np.sqrt(len(sets)))
    spread = np.sqrt(np.mean([rows.var(0) for rows, _, _ in sets], 0))
    stacked = np.vstack(blocks)
    columns, target, gaps = stacked[:, :-1] / spread, stacked[:, -1], gaps / spread
    free = len(spread) - len(FLOORS)
    penalty = np.repeat([SIGNAL_PENALTY, VECTOR_PENALTY], [len(FLOORS), free])

    def loss(weights: Floats) -> tuple[float, Floats]:
        errors, short = columns @ weights - target, (MARGIN - gaps @ weights).clip(min=0)
        value = errors @ errors + PAIR_WEIGHT * np.mean(short**2) + penalty @ weights**2
        return value, 2 * (errors @ columns - PAIR_WEIGHT * short @ gaps / len(gaps) + penalty * weights)

    floors = np.array([*FLOORS.values(), *[-np.inf] * free]) * spread
    bounds = [(floor, None) for floor in floors]
    return minimize(loss, floors.clip(min=0), jac=True, method="L-BFGS-B", bounds=bounds).x / spread


def _narrative(stories: Floats, short: Floats, others: Floats) -> Linear:
    """The log-odds that a text is a story, however poor."""
    centre, spread, sizes = stories.mean(0), stories.std(0), [len(stories), len(short), len(others)]
    model = LogisticRegression(C=0.03, max_iter=1000).fit(
        (np.vstack([stories, short, others]) - centre) / spread,
        np.repeat([1, 1, 0], sizes),
        np.repeat([1, FEW_WEIGHT, FEW_WEIGHT], sizes),
    )
    return _linear(model.coef_[0] / spread, centre, model.intercept_[0])


def _linear(weights: Floats, centre: Floats, at_centre: float = 0) -> Linear:
    rounded = list(map(_short, weights))
    return Linear(bias=_short(at_centre - float(centre @ rounded)), weights=rounded)


def _short(value: float) -> float:
    return float(f"{value:.5g}")
