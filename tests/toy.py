"""A small, learnable corpus of made-up maintenance notes."""

import csv
import random

import polars as pl

CUES = {
    "leak": ["drips", "wet", "puddle", "seeping", "damp"],
    "power": ["fuse", "dead", "tripped", "sparks", "unplugged"],
    "wear": ["worn", "frayed", "loose", "grinding", "thin"],
}
FILLER = [
    "pump",
    "valve",
    "motor",
    "belt",
    "door",
    "tank",
    "north",
    "today",
    "again",
    "near",
    "under",
    "line",
]
# Each class also has its own form, for the learners that see no words.
FORMS = {"leak": "{} and {}.", "power": "{}: {}!!", "wear": "Is the {} 12 mm {}?"}


def notes(count, classes=3, seed=0):
    rng, labels = random.Random(seed), list(CUES)[:classes]
    rows = []
    for number in range(count):
        label = labels[number % classes]
        halves = [
            " ".join(rng.sample([*rng.sample(FILLER, 3), rng.choice(CUES[label])], 4)) for _ in range(2)
        ]
        rows.append((FORMS[label].format(*halves), label))
    return rows


def frame(rows):
    texts, labels = zip(*rows, strict=True)
    return pl.DataFrame({"text": texts, "label": labels}).with_columns(tree=pl.lit(None, pl.String))


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def tagged_notes(count, seed=0):
    """Notes with any number of the labels, none too."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        labels = [label for label, share in zip(CUES, (0.5, 0.35, 0.2), strict=True) if rng.random() < share]
        words = rng.sample(FILLER, 4) + [cue for label in labels for cue in rng.sample(CUES[label], 2)]
        rows.append((" ".join(rng.sample(words, len(words))), labels))
    return rows
