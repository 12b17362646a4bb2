"""How `quality` agrees with people, and what it makes of damaged stories that it was not fitted on.

    python benchmarks/stories_quality.py DATA [agreement] [damage] [padding] [other_texts] [--cache FILE]

docs/methods/story-quality.md describes DATA.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import stats

from outdomain.stories.anthology import cut
from outdomain.stories.evaluation.ratings import residuals
from outdomain.stories.measures.fitting import damage, examples
from outdomain.stories.measures.fitting.fit import fit
from outdomain.stories.measures.fitting.library import Library
from outdomain.stories.measures.quality import shipped
from outdomain.stories.measures.signals import Story
from outdomain.stories.text import tidy, words

FIVE_SENTENCES = Path(__file__).parents[1] / "tests" / "stories" / "five_sentences.txt"


def scores(weights, stories, column="quality"):
    found = zip(stories, library.read(stories), strict=True)
    return np.array([weights.measures(story.text, evidence)[column] for story, evidence in found])


def agreement():
    pooled = []
    for name in examples.RATED:
        rated = training.rated.get(name) or examples.rated(options.data, name)
        weights = fit(training.without(name), library) if name in training.rated else shipped()
        found, systems = scores(weights, rated.stories), np.array(rated.systems)
        length = np.log([len(words(story.text)) for story in rated.stories])
        both = np.column_stack([found, rated.ratings])
        pooled += [both] if name in training.rated else []
        overall = stats.pearsonr(*both.T)
        within = residuals(both, (systems[:, None] == np.unique(systems)).astype(float))
        print(
            f"{name}, {len(found)} stories: r {overall.statistic:.3f} "
            f"({np.round(overall.confidence_interval(), 2)}), "
            f"length alone {stats.pearsonr(length, rated.ratings).statistic:.2f}, "
            f"within systems {stats.pearsonr(*within.T).statistic:.2f}, "
            f"at equal length {stats.pearsonr(*residuals(both, length).T).statistic:.2f}, "
            f"taken for no story {(scores(weights, rated.stories, 'narrative') < 0.5).sum()}"
        )
        means = sorted(((*both[systems == system].mean(0), system) for system in set(systems)), reverse=True)
        print("  " + ", ".join(f"{system} {mean:.2f} (rated {rating:.1f})" for mean, rating, system in means))
    together = stats.pearsonr(*np.vstack(pooled).T).statistic
    print(f"The fitted sets as one, each left out in turn: r {together:.2f}")


def wins(weights, pairs):
    whole, worse = (scores(weights, [pair[side] for pair in pairs]) for side in (0, 1))
    return f"{(whole > worse).sum()} of {len(pairs)}, by {(whole - worse).mean():.2f}"


def damaged():
    """People's long stories get only two kinds, as they take far longer to read."""
    short = [Story(line) for line in FIVE_SENTENCES.read_text().splitlines()]
    book = cut((options.data / "gutenberg/29762.txt").read_text())
    tales = sorted((tidy(text) for _, text in book), key=len)[:20]
    for name, stories, kinds in (
        ("five sentences, model-written", short, damage.FITTED + damage.UNSEEN),
        ("the 20 shortest children's tales", list(map(Story, tales)), (damage.cut, damage.swapped_ending)),
    ):
        print(f"{name}: how often the whole story wins")
        for kind in kinds:
            pairs = examples.damaged(stories, [kind], name)
            unseen = fit(training.without(kind.__name__), library) if kind in damage.FITTED else shipped()
            print(f"  {kind.__name__}: {wins(shipped(), pairs)}; fitted without it, {wins(unseen, pairs)}")


def padding():
    """The stories of ROC's worst system, with additions that no fit has seen."""
    roc = training.rated["OpenMEVA ROC"]
    worst = [story for story, system in zip(roc.stories, roc.systems, strict=True) if system == "s2s"][:30]
    texts = [f"{story.prompt} {story.text}" for story in worst]
    for pattern in (
        "{0}",
        "Once upon a time, there was a little girl who lived in a small village. She loved to explore. {0}",
        "{0} They were all very happy, and they never forgot that day.",
        "{0} {0}",
        "{0} {0} {0} {0}",
    ):
        print(f"{scores(shipped(), [Story(pattern.format(text)) for text in texts]).mean():.2f}: {pattern}")


def other_texts():
    for kind, texts in training.other_texts.items():
        found = scores(fit(training.without(kind), library), texts)
        print(f"{kind}, left out: {(found < 0.5).sum()} of {len(found)} below 0.5, highest {found.max():.2f}")


if __name__ == "__main__":
    jobs = {"agreement": agreement, "damage": damaged, "padding": padding, "other_texts": other_texts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    library, training = Library(options.cache), examples.training(options.data)
    for job in options.jobs:
        jobs[job]()
