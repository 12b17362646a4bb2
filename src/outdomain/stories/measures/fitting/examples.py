"""The texts that `quality` is fitted on: rated stories, damaged ones, and texts that are no stories."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import polars as pl

from outdomain.stories.measures.fitting import damage
from outdomain.stories.measures.signals import Story
from outdomain.stories.settings import QUALITY_ENCODER, QUALITY_LANGUAGE_MODEL, QUALITY_SENTENCE_ENCODER
from outdomain.stories.text import sentences, story_text, tidy

# A file under the data folder, its column of stories and its column of mean ratings.
RATED = {
    "OpenMEVA ROC": ("rated/openmeva_roc.csv", "text", "overall"),
    "OpenMEVA WP": ("rated/openmeva_wp.csv", "text", "overall"),
    "HANNA": ("rated/hanna.csv", "text", "coherence"),
    "ScratchPlot": ("scratchplot/rated_stories.csv", "story", "coherence"),
}
SET_ASIDE = "ScratchPlot"  # never fitted on
UNRATED = "hanna/hanna_llm_stories.csv"
_PASSAGES, _PASSAGE_SENTENCES = 110, 5
CREDITS = [
    "OpenMEVA (Guan et al. 2021): ROC and WP stories, each rated by five people.",
    "HANNA (Chhun et al. 2022, MIT): stories rated by three crowd workers, and unrated ones by large models.",
    "BANKING77 (Casanueva et al. 2020, CC BY 4.0): queries, as texts that are no stories.",
    "The damaged stories are made by rule, and short_stories.txt and other_texts.tsv are model-written.",
    f"For {QUALITY_ENCODER.name} (MIT) at {QUALITY_ENCODER.revision}.",
    f"For {QUALITY_LANGUAGE_MODEL.name} (Apache-2.0) at {QUALITY_LANGUAGE_MODEL.revision}.",
    f"For {QUALITY_SENTENCE_ENCODER.name} (Apache-2.0) at {QUALITY_SENTENCE_ENCODER.revision}.",
]


class Rated(NamedTuple):
    stories: list[Story]
    ratings: list[float]
    systems: list[str]


class Pair(NamedTuple):
    whole: Story
    damaged: Story
    kind: str
    source: str  # so that a rated set that is left out takes its damaged stories with it


class Training(NamedTuple):
    rated: dict[str, Rated]
    pairs: list[Pair]
    other_texts: dict[str, list[Story]]  # by kind
    short_stories: list[Story]  # model-written, and some poor: brevity alone does not rule a story out

    def without(self, *names: str) -> "Training":
        """Each name is that of a rated set, a kind of damage or a kind of other text."""
        return Training(
            {name: each for name, each in self.rated.items() if name not in names},
            [pair for pair in self.pairs if pair.source not in names and pair.kind not in names],
            {kind: texts for kind, texts in self.other_texts.items() if kind not in names},
            self.short_stories,
        )


def training(data: Path) -> Training:
    sets = {name: rated(data, name) for name in RATED if name != SET_ASIDE}
    short = Path(__file__).with_name("short_stories.txt").read_text().splitlines()
    return Training(sets, pairs(data), other_texts(data), list(map(Story, short)))


def rated(data: Path, name: str) -> Rated:
    file, text, rating = RATED[name]
    table = pl.read_csv(data / file)
    prompts = table["prompt"] if "prompt" in table.columns else [None] * len(table)
    stories = [
        Story(story_text(story, prompt), prompt and tidy(prompt))
        for story, prompt in zip(table[text], prompts, strict=True)
    ]
    return Rated(stories, table[rating].to_list(), table["system"].to_list())


def damaged(
    stories: Sequence[Story], kinds: Sequence[damage.Damage], source: str, each: int | None = None
) -> list[Pair]:
    """Each story under `each` of the kinds, drawn at random, or under all."""
    pairs = []
    for number, story in enumerate(stories):
        chance, own = Random(story.text), sentences(story.text)
        other = sentences(stories[number - len(stories) // 2].text)
        for kind in chance.sample(kinds, each or len(kinds)):
            if (worse := kind(own, other, chance)) != own:
                pairs.append(Pair(story, Story(" ".join(worse), story.prompt), kind.__name__, source))
    return pairs


def pairs(data: Path) -> list[Pair]:
    """From short stories that people liked, passages by large models, and poor stories with padding."""
    roc = rated(data, "OpenMEVA ROC")
    ranked = [story for _, story in sorted(zip(roc.ratings, roc.stories, strict=True), reverse=True)]
    ranked = [story for story in ranked if len(sentences(story.text)) >= 4]
    # A prompt here is the story's first sentence. Most users' stories hold their own.
    good, poor = (
        [Story(f"{story.prompt} {story.text}") if at % 3 else story for at, story in enumerate(some)]
        for some in (ranked[:150], ranked[-400::5])
    )
    return [
        *damaged(good, damage.FITTED, "OpenMEVA ROC", 3),
        *damaged(poor, damage.PADDING, "OpenMEVA ROC"),
        *damaged(passages(data), damage.FITTED, "unrated", 3),
    ]


def passages(data: Path) -> list[Story]:
    """The first or last sentences of stories by large language models, which are plain but sound."""
    table = pl.read_csv(data / UNRATED).select("Story", "Prompt")
    told = (sentences(story_text(*row)) for row in Random(0).sample(table.rows(), len(table)))
    sound = [story for story in told if len(story) > 12 and story[-1].endswith(".")][:_PASSAGES]
    # The first two sentences are often a title and a word to the user.
    size = _PASSAGE_SENTENCES
    return [
        Story(" ".join(story[-size:] if at % 2 else story[2 : 2 + size])) for at, story in enumerate(sound)
    ]


def other_texts(data: Path) -> dict[str, list[Story]]:
    """By kind. Those in other_texts.tsv are model-written."""
    written = pl.read_csv(Path(__file__).with_name("other_texts.tsv"), separator="\t", quote_char=None)
    kinds = {kind: part["text"].to_list() for (kind,), part in written.group_by("kind", maintain_order=True)}
    kinds["queries"] = _runs(pl.read_csv(data / "banking77/train.csv")["text"])
    return {kind: [Story(tidy(text)) for text in texts] for kind, texts in kinds.items()}


def _runs(texts: Iterable[str]) -> list[str]:
    chance, every = Random(0), list(texts)
    return [" ".join(chance.sample(every, chance.randint(1, 5))) for _ in range(15)]
