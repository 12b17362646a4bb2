"""What the results were made from, and on what."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from outdomain.classifiers.evaluation.leaderboard import Leaderboard
from outdomain.report.parts import Block, Note, Section, Table, table_of

_TITLES = {"versions": ("Software", "Version"), "data": ("Data", "SHA-256")}


def _without_secrets(text: str) -> str:
    """Reports are passed around, and an address may carry a password or a signed query."""
    text = re.sub(r"(https?://)[^/\s]*@", r"\1…@", text)
    return re.sub(r"(https?://[^\s?]*\?)[^\s'\"]+", r"\1…", text)


def _models(boards: list[Leaderboard]) -> Iterator[Table]:
    rows = []
    for board in (board for board in boards if not board.transfer):
        for entry in board.entries.values():
            cards = [run.card for run in entry.runs]
            here = entry.runs[0].files.folder is not None
            weights = cards[0].notes.get("weights", {}) if entry.runs[0].settings.built_on() else {}
            rows.append(
                {
                    "Task": board.title,
                    "Model": entry.name,
                    "Seeds": ", ".join(map(str, sorted({card.seed for card in cards if card.seeded})))
                    or None,
                    "Device": ", ".join(sorted({str(card.notes.get("device", "cpu")) for card in cards}))
                    if here
                    else None,
                    "Revisions": ", ".join(
                        f"{name} at {commit}" for name, commit in cards[0].revisions.items()
                    )
                    or None,
                    "Weights": ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items()) or None,
                }
            )
    if rows:
        caption = (
            "The device is the one that the model was trained on. An ensemble's weights are its first run's."
        )
        yield Table("provenance-models", "Models", table_of(rows), caption, folded=True)


def section(provenance: Mapping[str, Any], boards: list[Leaderboard]) -> Section:
    blocks: list[Block] = list(_models(boards))
    for key, given in provenance.items():
        title, column = _TITLES.get(key, (key.capitalize(), "Value"))
        if key != "config" and given:
            pairs = given.items() if isinstance(given, Mapping) else [(key, given)]
            rows = table_of(
                {"Name": _without_secrets(str(name)), column: str(value)} for name, value in pairs
            )
            blocks.append(Table(f"provenance-{key}", title, rows, folded=True))
    if config := provenance.get("config"):
        text = (
            config if isinstance(config, str) else yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        )
        blocks.append(Section("Config", [Note(_without_secrets(text), "code")]))
    return Section("Provenance", blocks)
