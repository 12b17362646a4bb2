"""A results folder of format 1 has no ledger. This works out which of its files outdomain wrote."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from outdomain.files import sha256
from outdomain.pipeline.ledger import Ledger, Record

_KEY = "[0-9a-f]" * 16
_STORY_TABLES = ("scores", "tuples", "transfer", "summary", "comparisons", "controls", "bleu", "correlations")
_TUNED = [
    *("tuned.json", "history.parquet", "held-out.parquet", "config.json", "generation_config.json"),
    *("model.safetensors", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
]
_SLACK = 2  # seconds: copying a folder gives its files new times, in any order


def _last_write(results: Path) -> float:
    """When outdomain last wrote here, or the folder was copied. A file that is newer is the user's."""
    paths = [path for keyed in (f"work/*/{_KEY}*", f"logs/**/{_KEY}.log") for path in results.glob(keyed)]
    for marker in results.glob(f"**/.*-{_KEY}"):
        paths += [marker, *marker.parent.glob("**/model.safetensors")]  # large, and so slow to copy
    return _SLACK + max(path.stat().st_mtime for path in paths)


def _written_by(latest: float, ledger: Ledger, paths: list[Path]) -> dict[str, str]:
    found = (path for path in paths if path.is_file() and path.stat().st_mtime <= latest)
    return {ledger.name(path): sha256(path) for path in found}


def _origin(ledger: Ledger, jobs: dict[str, Any], key: str) -> dict[str, str]:
    """The data files behind a model: the sources of the job that read its corpus."""
    pending = [jobs[key]] if key in jobs else []
    for job in pending:
        if job["rule"] in ("read", "read_stories"):
            return {os.path.relpath(path, ledger.results): found for path, found in job["sources"].items()}
        pending += [jobs[stem] for path in job["inputs"] if (stem := Path(path).stem) in jobs]
    return {}


def _models(ledger: Ledger, jobs: dict[str, Any], latest: float) -> Iterator[Record]:
    for marker in ledger.results.glob(f"models/*/*/seed-*/**/.*-{_KEY}"):
        folder, card = ledger.name(marker.parent), marker.with_name("model.json")
        place = re.fullmatch(r"models/(?P<task>[^/]+)/(?P<model>[^/]+)/(?P<run>seed-\d+(/fold-\d+)?)", folder)
        if place and ledger.name(card) in (files := _written_by(latest, ledger, [card, marker])):
            files |= {
                f"{folder}/{name}": found for name, found in json.loads(card.read_bytes())["files"].items()
            }
            origin = _origin(ledger, jobs, marker.name[-16:])
            yield Record("train", place.groupdict(), [ledger.name(card)], files, origin=origin)
    for marker in ledger.results.glob(f"stories/models/*/seed-*/.tune_stories-{_KEY}"):
        files = _written_by(latest, ledger, [marker, *map(marker.with_name, _TUNED)])
        wildcards = {"loss": marker.parts[-3], "seed": marker.parts[-2].removeprefix("seed-")}
        card_name, origin = ledger.name(marker.with_name(_TUNED[0])), _origin(ledger, jobs, marker.name[-16:])
        yield Record("tune_stories", wildcards, [card_name], files, origin=origin)


def _report(ledger: Ledger, latest: float) -> Iterator[Record]:
    results, page = ledger.results, ledger.results / "report.html"
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    if "<footer>Written by outdomain" in text:
        paths = [page, results / "summary.txt"]
        for stem, suffixes in re.findall(r'<span class="file">([\w/+-]+)(\.[\w, .]+)</span>', text):
            paths += [results / f"{stem}{suffix}" for suffix in suffixes.split(", ")]
        written = {
            "report": paths,
            "evaluate": [results / "metrics.parquet"],
            "evaluate_stories": [results / "stories" / f"{name}.parquet" for name in _STORY_TABLES],
        }
        for rule, own in written.items():
            if files := _written_by(latest, ledger, own):
                yield Record(rule, {}, [ledger.name(own[0])], files)


def _work(ledger: Ledger, jobs: dict[str, Any], plans: list[Path]) -> Record:
    """Intermediate files, which `tidy` deletes. Their names are the keys of planned jobs."""
    named = (f"work/*/{_KEY}", f"work/*/{_KEY}.*", f"logs/**/{_KEY}.log")
    found = (path for pattern in named for path in ledger.results.glob(pattern) if path.is_file())
    paths = [path for path in found if path.stem in jobs] + [
        *ledger.results.glob(f"work/report/.report-{_KEY}")
    ]
    paths += [lock for lock in ledger.results.glob("work/lock") if not lock.stat().st_size]
    for config in ledger.results.glob(f"work/adapt/{_KEY}/adaptation.json"):
        paths += [config, *filter(Path.is_file, map(config.with_name, _TUNED))]
    return Record("work", {}, [ledger.name(plans[0])], {ledger.name(p): sha256(p) for p in [*paths, *plans]})


def adopt(ledger: Ledger) -> None:
    """Give such a folder its ledger. No record has a digest, so each job runs again."""
    plans = sorted(ledger.results.glob(f"work/plans/{_KEY}.jsonl"))
    done = ledger.folder / "adopted"
    if done.exists() or not (plans or any(ledger.results.glob(f"models/*/*/seed-*/**/.*-{_KEY}"))):
        return
    lines = (line for plan in plans for line in plan.read_bytes().splitlines() if line.startswith(b'{"key"'))
    jobs = {job["key"]: job for job in map(json.loads, lines)}
    latest, work = _last_write(ledger.results), [_work(ledger, jobs, plans)] if plans else []
    for record in [*_models(ledger, jobs, latest), *_report(ledger, latest), *work]:
        if not ledger.get(record.outputs[0]):
            ledger.save(record)
    ledger.folder.mkdir(exist_ok=True)
    done.touch()
