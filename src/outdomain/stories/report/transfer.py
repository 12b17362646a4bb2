"""The transfer rate, never without its controls: the story paper's Tables 8 to 10 and Figures 3 and 4."""

from typing import Any

import numpy as np
import polars as pl

from outdomain.report.parts import P_VALUE, Block, Figure, Note, Section, Table
from outdomain.stats.intervals import ALPHA
from outdomain.stories.evaluation.export import StoryTables
from outdomain.stories.evaluation.results import Results
from outdomain.stories.report import figures
from outdomain.stories.report.cells import CONTROLS, SET, SET_NAME, SPREAD, quoted, wide
from outdomain.stories.report.measures import curve_sets
from outdomain.stories.settings import AUTHORED
from outdomain.wording import series

_RIVALS = {"over_shuffled": "shuffled predictions", "over_constant": "a constant answer"}
_RIVALS["over_untuned"] = "the untuned model"

Quantities = dict[str, dict[str, Any]]


def _label(collection: str) -> str:
    return f"{AUTHORED} (held out)" if collection == AUTHORED else collection


def _quantities(findings: StoryTables, loss: str) -> dict[str, Quantities]:
    parts = findings.controls.filter(loss=loss).group_by("collection", maintain_order=True)
    return {str(name): {row["quantity"]: row for row in rows.rows(named=True)} for (name,), rows in parts}


def _cell(found: Quantities, quantity: str, spec: str) -> dict[str, float | None] | None:
    if (row := found.get(quantity)) is None:
        return None
    low, high = row["low"], row["high"]
    if spec.endswith("%") and low is not None:
        low, high = max(low, 0), min(high, 1)
    return {"value": row["value"], "low": low, "high": high}


def _outcome(row: dict[str, Any]) -> str:
    if row["p"] is None:
        return "rests on too few stories to be tested against"
    if row["p"] >= ALPHA:
        return "cannot be told from"
    return "beats" if row["value"] > 0 else "loses to"


def headline(results: Results, findings: StoryTables) -> list[Note]:
    """One line for the verdict: where the rate shows anything."""
    collections = _quantities(findings, results.study.losses[0]) if results.study.losses else {}
    if not collections:
        return []
    above = [
        quoted(name)
        for name, found in collections.items()
        if all(gap in found and _outcome(found[gap]) == "beats" for gap in _RIVALS)
    ]
    outcome = f"clearly beats guessing for {series(above)}" if above else "does not clearly beat guessing"
    return [Note(f"The transfer rate {outcome}.", label="Transfer")]


def _verdict(name: str, found: Quantities) -> str:
    rivals: dict[str, list[str]] = {}
    for gap, rival in _RIVALS.items():
        if gap in found:
            level = found[gap.replace("over", "transfer")]["value"]
            rivals.setdefault(_outcome(found[gap]), []).append(f"{rival} ({level:.2f})")
    clauses = "; it ".join(f"{outcome} {series(names)}" for outcome, names in rivals.items())
    text = f"On {_label(name)}, the transfer rate of {found['transfer']['value']:.2f} {clauses}."
    if name != AUTHORED:
        text += f" Held-out authored stories get {found['transfer_held_out']['value']:.2f}."
    if wins := found.get("context_wins"):
        text += f" By likelihood, the true subject and verb win {wins['value']:.0%} of pairs."
    return text


def sections(results: Results, findings: StoryTables) -> list[Section]:
    if not results.study.losses or not (collections := _quantities(findings, results.study.losses[0])):
        return []
    blocks = [
        Note(
            "A model tuned on the authored stories predicts each tuple's object from its subject and verb. "
            "The transfer rate is the cosine of the predicted and the true object. Unrelated words also have "
            "a cosine above zero, so only its distance from the controls says anything about a story."
        ),
        *_against_controls(results, collections),
        _by_group(findings),
        *_densities(results),
        *_tuning(results, findings),
        Table(
            "stories-bleu",
            "BLEU of the predictions",
            findings.bleu.rename(str.capitalize).rename({"Collection": "Stories"}),
            "From 0 to 1, as in the paper's Table 10. A tuple's BLEU is mostly its copied subject and verb.",
            dict.fromkeys(("Tuned", "Shuffled", "Constant", "Untuned"), ".3f"),
        ),
    ]
    said = [Note(_verdict(name, found)) for name, found in collections.items()]
    return [Section("Transfer from the authored stories", blocks, findings=said)]


def _table(rows: dict[str, Quantities], first: str, columns: dict[str, tuple[str, str]]) -> pl.DataFrame:
    cells = {head: [_cell(found, *how) for found in rows.values()] for head, how in columns.items()}
    interval = pl.Struct(dict.fromkeys(("value", "low", "high"), pl.Float64))
    return pl.DataFrame({first: list(rows), **cells}, {first: pl.String, **dict.fromkeys(cells, interval)})


def _formats(columns: dict[str, tuple[str, str]]) -> dict[str, str]:
    return {head: spec.replace(".", "z.") for head, (_, spec) in columns.items()}


def _against_controls(results: Results, collections: dict[str, Quantities]) -> list[Block]:
    labelled = {_label(name): found for name, found in collections.items()}
    gaps = {f"Over {gap.removeprefix('over_')}": gap for gap in _RIVALS}
    panels = {
        title: pl.DataFrame(
            [{**found[gap], "name": name, "strong": True} for name, found in labelled.items() if gap in found]
        )
        for title, gap in gaps.items()
    }
    rates = {"Transfer rate": ("transfer", ".3f"), **{title: (gap, "+.3f") for title, gap in gaps.items()}}
    likelihoods = {
        "Log-likelihood": ("object_likelihood", ".2f"),
        "Over untuned": ("likelihood_over_untuned", "+.2f"),
        "Over shuffled context": ("likelihood_gain", "+.2f"),
        "True context wins": ("context_wins", ".0%"),
    }
    seeds = len(results.study.seeds)
    basis = f"Means over stories, with 95% intervals, for the {results.study.losses[0]} loss"
    basis += f" averaged over {seeds} seeds." if seeds > 1 else " and one seed."
    return [
        Figure(
            "stories-controls",
            "The transfer rate less each control",
            figures.intervals({title: rows for title, rows in panels.items() if len(rows)}, zero=True),
            basis,
            (7, 1.1 + 0.3 * len(labelled)),
        ),
        Table(
            "stories-controls",
            "The transfer rate against its controls",
            _table(labelled, "Stories", rates),
            basis,
            _formats(rates),
        ),
        Table(
            "stories-likelihood",
            "The likelihood of the true object",
            _table(labelled, "Stories", likelihoods),
            f"{basis} In nats an object. Each is scored after its own subject and verb and after "
            "another tuple's, so chance wins 50% of pairs.",
            _formats(likelihoods),
        ),
    ]


def _by_group(findings: StoryTables) -> Table:
    rates = findings.summary.filter(measure="transfer")
    rows = rates.join(wide(findings.summary, CONTROLS), SET, nulls_equal=True, maintain_order="left")
    rows = rows.select(
        SET_NAME.alias("Stories"),
        "n",
        *(value.alias(head) for head, value in SPREAD.items()),
        *CONTROLS.values(),
        pl.col("groups_p").alias("Groups differ, p"),
    )
    caption = (
        "As in the paper's Tables 8 and 9. The constant is the one answer, or none, that scores best on the "
        "training objects. Groups are compared by the Kruskal-Wallis test."
    )
    formats = dict.fromkeys([*SPREAD, *CONTROLS.values()], ".3f") | {"Groups differ, p": P_VALUE}
    return Table("stories-transfer", "The transfer rate of a story, by group", rows, caption, formats)


def _densities(results: Results) -> list[Block]:
    rates = {
        name: stories["transfer"].drop_nulls().to_numpy() for name, stories in curve_sets(results).items()
    }
    rates = {
        _label(name): values for name, values in rates.items() if len(values) > 2 and np.ptp(values) > 1e-6
    }
    if not rates:
        return []
    stories = pl.concat(results.distinct().values())
    means = {head: stories[name].drop_nulls().to_numpy() for name, head in list(CONTROLS.items())[:3]}
    draw = figures.densities(
        rates, {head: float(values.mean()) for head, values in means.items() if len(values)}
    )
    caption = "The paper's Figure 4. The black lines are the controls' means over all stories."
    return [Figure("stories-densities", "Densities of the transfer rate", draw, caption)]


def _tuning(results: Results, findings: StoryTables) -> list[Block]:
    blocks: list[Block] = []
    if results.history is not None:
        caption = (
            "The paper's Figure 3, and the mean log-likelihood of an object in the held-out authored stories."
        )
        blocks.append(Figure("stories-losses", "Tuning", figures.losses(results.history), caption, (7.5, 3)))
    if len(results.study.losses) > 1:
        runs = {
            f"{loss}, {_label(name)}": found
            for loss in results.study.losses
            for name, found in _quantities(findings, loss).items()
        }
        columns = {
            "Transfer rate": ("transfer", ".3f"),
            "Likelihood over untuned": ("likelihood_over_untuned", "+.2f"),
            "True context wins": ("context_wins", ".0%"),
        }
        levels = {
            head: pl.Series([found.get(name, {}).get("value") for found in runs.values()], dtype=pl.Float64)
            for name, head in list(CONTROLS.items())[:3]
        }
        rows = _table(runs, "Loss, stories", columns).with_columns(**levels)
        rows = rows.select(*rows.columns[:2], *levels, *list(columns)[1:])
        blocks.append(
            Table("stories-losses", "The choice of loss", rows, formats=_formats(columns), digits=3)
        )
    return blocks
