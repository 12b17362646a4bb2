"""`outdomain inspect`: what a corpus is read as, and its audit."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from outdomain.cli.columns import Settled, described, settle
from outdomain.cli.options import as_options, existing, printable, speaking_of_options, validated
from outdomain.corpora.audit import audit
from outdomain.corpora.documents import read_corpus
from outdomain.corpora.label_sets import flat, rows_of
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError
from outdomain.stories.collection import read_collection, read_prompts
from outdomain.stories.settings import Collection
from outdomain.tables.findings import listed
from outdomain.wording import counted

_CLASSES_SHOWN = 20


def _examine(settled: Settled) -> tuple[dict[str, Any], list[str]]:
    documents, findings = read_corpus(settled.corpus)
    audited, columns = audit(documents), settled.roles(findings)
    summary = {"rows": findings.rows, "labels": findings.labels, "columns": columns}
    details = {
        "reading": findings.model_dump(exclude={"rows", "labels"}),
        "audit": audited.model_dump(mode="json"),
    }

    def lines() -> Iterator[str]:
        used = described(columns)
        yield f"{findings.how.removesuffix('.')}{f': {used}' if used else ''}."
        yield from audited.facts()
        yield ""
        labels, rows = flat(documents["label"]), rows_of(documents["label"])
        for label, count in list(audited.classes.items())[:_CLASSES_SHOWN]:
            example = " ".join(documents["text"][int(rows[labels.index_of(label)])][:200].split())
            yield f"  {count:>7,}  {label[:32]:<{min(32, max(map(len, audited.classes)))}}  {example[:60]}"
        if (more := len(audited.classes) - _CLASSES_SHOWN) > 0:
            yield f"  and {more:,} more classes, which --json lists"
        if notes := [*settled.remarks(), *findings.lines(), *audited.warnings()]:
            yield from ["", *notes]

    return summary | details, list(lines())


def _examine_stories(collection: Collection) -> tuple[dict[str, Any], list[str]]:
    if collection.generate:
        prompts = len(read_prompts(collection)["prompt"])
        return {"prompts": prompts}, [f"Stories are to be generated from {counted(prompts, 'prompt')}."]
    stories = read_collection(collection)
    texts, groups = stories["text"], Counter(filter(None, stories.get("group", ())))
    prompts = len(set(filter(None, stories.get("prompt", ()))))
    lines = [f"Stories: {len(texts):,}. Prompts: {prompts:,}. Groups: {listed(groups) or 'none'}."]
    systems = Counter(filter(None, stories.get("system", ())))
    lines += [f"Systems: {listed(systems)}."] * bool(systems)
    lines += [f"  {' '.join(text[:200].split())[:90]}" for text in texts[:3]]
    return {"rows": len(texts), "prompts": prompts, "groups": dict(groups)}, lines


def inspect_data(file: Path, options: dict[str, Any], as_json: bool) -> None:
    if file.suffix.lower() in (".yaml", ".yml"):
        from outdomain.config import load_config

        if options:
            raise OutdomainError(f"A config says how its data is read. Leave out --{next(iter(options))}.")
        config = load_config(existing(file))
        tasks = {name: _examine(Settled(task.corpus)) for name, task in config.tasks.items()}
        for name, collection in config.stories.every_collection.items() if config.stories else ():
            tasks[f"stories/{name}"] = _examine_stories(collection)
        summary = {name: found for name, (found, _) in tasks.items()}
        lines = [line for name, (_, told) in tasks.items() for line in (f"== {name}", *told, "")]
    else:
        with speaking_of_options():
            corpus = validated(Corpus, {"data": existing(file), **options})
            summary, lines = _examine(settle(corpus, options, guess=False))
        lines = list(map(as_options, lines))
    print(json.dumps(summary, indent=2) if as_json else "\n".join(map(printable, lines)))
