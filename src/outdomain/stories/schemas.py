"""The schemas of the story study's parquet artifacts.

A story's measures depend on its text and prompt alone, so they are stored once for each `text_id`.
"""

import hashlib

import polars as pl

_NAMED_NUMBERS = pl.List(pl.Struct({"name": pl.String, "value": pl.Float64}))

STORIES = pl.Schema(
    {
        "id": pl.String(),  # unique among its system's stories in the collection
        "text_id": pl.String(),
        "text": pl.String(),  # tidied, without control tags or an echoed prompt
        "prompt": pl.String(),  # null where there is none, like `group` and `system`
        "group": pl.String(),
        "system": pl.String(),
        "ratings": _NAMED_NUMBERS,
        "scores": _NAMED_NUMBERS,  # that the table came with
    }
)

TRIPLE = dict.fromkeys(("subject", "verb", "object"), pl.String())

PARSES = pl.Schema(
    {
        "text_id": pl.String(),
        "english": pl.Boolean(),
        "sentences": pl.List(pl.String),  # those with a word in them
        "lengths": pl.List(pl.Int32),  # in tokens, of all that the parser calls a sentence
        "tuples": pl.List(pl.Struct({"position": pl.Int32(), "sentence": pl.Int32(), **TRIPLE})),
    }
)

TUPLES = pl.Schema({"text_id": pl.String(), "position": pl.Int32(), "sentence": pl.Int32(), **TRIPLE})

COUNTS = dict.fromkeys(("words", "letters", "characters", "sentences"), pl.Int64())
UNFINISHED = "stops in mid-sentence"  # the `weakness` of a story that was cut short
SIGNALS = dict.fromkeys(
    ("fluency", "cohesion", "variety", "ending", "focus", "finish", "substance", "sense", "narrative"),
    pl.Float64(),
)
MEASURED: dict[str, pl.DataType] = {
    "quality": pl.Float64(),
    **SIGNALS,
    **COUNTS,
    **dict.fromkeys(("flesch", "perplexity", "burstiness", "relevance"), pl.Float64()),
}

MEASURES = pl.Schema(
    {
        "text_id": pl.String(),
        "prompt": pl.String(),
        **MEASURED,
        "sentence_relevance": pl.List(pl.Float64),
        "weakness": pl.String(),  # why quality is low
        "notes": pl.List(pl.String),  # why a measure is missing
    }
)

# Beside the judge's scores of a story.
JUDGED: dict[str, pl.DataType] = {
    "unanswered": pl.String(),  # why some or all of its answers are missing
    "weighted": pl.Float64(),  # the share of them that came from token probabilities
    "first_wins": pl.Float64(),  # in its pairs: the share of wins that went to the story shown first
    "same_winner": pl.Float64(),  # and the share that had the same winner in both orders
    "screened": pl.Boolean(),  # whether the judge itself looked for orders in it
}

# One language model's answers for the tuples of the stories that it was not tuned on.
ANSWERS = pl.Schema(
    {
        **TUPLES,
        "predicted": pl.String(),
        "similarity": pl.Float64(),  # the cosine of the predicted and the true object
        "shuffled": pl.Float64(),  # its mean over the predictions for the collection's other tuples
        "constant_answer": pl.String(),
        "constant": pl.Float64(),  # its value for that one answer
        "likelihood": pl.Float64(),  # the log-probability of the object, after its subject and verb
        "shuffled_likelihood": pl.Float64(),  # the same, after another tuple's
    }
)

TRANSFER = dict.fromkeys(
    (
        "transfer",
        "transfer_shuffled",
        "transfer_constant",
        "transfer_untuned",
        "transfer_held_out",
        "object_likelihood",
        "object_likelihood_untuned",
        "likelihood_gain",
        "context_wins",
    ),
    pl.Float64,
)

HISTORY_FILE = "history.parquet"  # in a tuned model's folder
HISTORY = pl.Schema(
    {
        "epoch": pl.Float64(),  # how far training had got; 0 is the untuned model
        "loss": pl.Float64(),  # of the step that ended there
        "held_out_likelihood": pl.Float64(),  # at the end of each epoch
    }
)


def tuples_of(parses: pl.DataFrame) -> pl.DataFrame:
    """The TUPLES in a table of PARSES."""
    return (
        parses.select("text_id", "tuples")
        .filter(pl.col("tuples").list.len() > 0)
        .explode("tuples")
        .unnest("tuples")
    )


def text_id(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
