"""`outdomain init`: a config for a user's data, for a bundled study or for the example."""

import os
import shlex
import shutil
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from outdomain.cli.columns import Settled, described, settle
from outdomain.cli.naming import RESULTS, results_name, task_name
from outdomain.cli.options import existing, speaking_of_options, tell, validated
from outdomain.corpora.documents import check_classes, read_corpus
from outdomain.corpora.label_sets import is_multi
from outdomain.corpora.parts import parts_beside
from outdomain.corpora.settings import Corpus, Parts, Split
from outdomain.corpora.split import split_documents
from outdomain.errors import OutdomainError
from outdomain.files import atomic
from outdomain.home import bundle, study_file
from outdomain.stories.collection import read_collection
from outdomain.stories.propose import propose
from outdomain.stories.settings import Collection
from outdomain.tables.findings import listed
from outdomain.tables.reader import read_table
from outdomain.tables.settings import Reading, each
from outdomain.wording import counted

_OF_STORIES = {"system", "prompt", "ratings", "scores"}
_STUDY = """{about}study: {name}

# Keys written here amend the study's own. Paths are relative to this file.
# seeds: [0]
"""
_STORIES = """# Run this with `outdomain run`. Paths are relative to this file.
stories:
  collections:
    mine:
{entries}  # judge: HuggingFaceTB/SmolLM2-360M-Instruct  # any chat model, to rate the stories too
"""
_ENDING = """
# effort: standard  # quick takes seconds and downloads nothing; best also fine-tunes an encoder
# models: [majority, tfidf, minilm, bert]  # in place of those that effort picks
# seeds: [0, 1, 2]
"""


def _entry(key: str, value: object, indent: int = 4, comment: str = "") -> str:
    """One line of the config. `no` and `01` are quoted, so that any reader of YAML keeps them as text."""

    def written(style: str | None) -> str:
        line = yaml.safe_dump(
            {key: value}, allow_unicode=True, width=2**30, default_flow_style=True, default_style=style
        )
        return line.rstrip("\n")[1:-1]

    line = written(None) if "\n" not in written(None) else written('"')
    return " " * indent + line + (f"  # {comment}" if comment else "") + "\n"


def _has_labels(test: object, corpus: Corpus) -> bool:
    """A competition's test file has no such column."""
    first = test[0] if isinstance(test, tuple) else test
    if not isinstance(first, Path) or first.is_dir():
        return True
    table = read_table(first, corpus, [*each(corpus.text), *corpus.label_columns])
    return all(map(table.has, corpus.label_columns))


def _without_test(corpus: Corpus) -> Corpus:
    """For data whose test part has no labels."""
    parts = corpus.data
    assert isinstance(parts, Parts)
    rest = corpus.model_copy(
        update={"data": Parts(train=parts.train, test=parts.dev) if parts.dev else parts.train}
    )
    used = "models are tested on the development part" if parts.dev else f"only {rest.names} is used"
    tell([f"The test part has no labels, so {used}."])
    return rest


def _relative(path: object, folder: Path) -> str | list[str]:
    if isinstance(path, tuple):
        return [str(_relative(shard, folder)) for shard in path]
    assert isinstance(path, Path)
    near = Path(os.path.relpath(path, folder)).as_posix()
    return str(path) if near.startswith("../../") else "./" * near.startswith("~") + near


def _time_entry(corpus: Corpus, column: str | None) -> list[str]:
    """Commented out where the dates cannot be read or split by, so that the config runs as it is written."""
    if not column or isinstance(corpus.data, Parts):
        return []
    entry = _entry("time", column, comment="train on the past, and test on what follows")
    try:
        split_documents(read_corpus(corpus.model_copy(update={"time": column}))[0], Split(kind="temporal"))
    except OutdomainError as error:
        tell([f"Column '{column}' seems to hold dates, but is not used. {error}"])
        return [f"    # {entry.lstrip()}"]
    tell([f"Column '{column}' holds dates, so models will be tested on later rows than they learn from."])
    return [entry]


def _column_entries(settled: Settled) -> list[str]:
    corpus, proposal = settled.corpus, settled.proposal
    if not proposal:
        return [] if corpus.group is None else [_entry("group", corpus.group)]
    entries = [f"    # Its columns: {listed(proposal.columns, 12)}\n", _entry("text", corpus.text)]
    if settled.labelled:
        entries.append(_entry("label", corpus.label))
    if corpus.multi_label is not None:
        entries.append(
            _entry("multi_label", corpus.multi_label, comment="whether a row may have several labels")
        )
    if corpus.where:
        where = {column: values if len(values) > 1 else values[0] for column, values in corpus.where.items()}
        entries.append(_entry("where", where, comment="other rows were rejected or passed over"))
    if corpus.group is None:
        entries.append(
            "    # group: customer  # name it if rows share a source, or the figures will flatter\n"
        )
    else:
        entries.append(
            _entry(
                "group",
                corpus.group,
                comment="a group never sits on both sides of a split" * bool(corpus.group),
            )
        )
    return entries + _time_entry(corpus, proposal.time if settled.labelled else None)


def _for_data(file: Path, options: dict[str, Any], config: Path) -> str:
    folder = config.parent
    file = Path(os.path.abspath(existing(file)))  # noqa: PTH100 (a link keeps its own name)
    settled = settle(validated(Corpus, {"data": parts_beside(file) or file, **options}), options, guess=True)
    corpus = settled.corpus
    if (proposal := settled.proposal) and settled.labelled:
        group = proposal.group if corpus.group is None else corpus.group
        corpus = corpus.model_copy(update={"group": group} | ({"header": False} if proposal.headless else {}))
        if isinstance(corpus.data, Parts) and not _has_labels(corpus.data.test, corpus):
            corpus = _without_test(corpus)
    documents, findings = read_corpus(corpus)
    if findings.unlabelled_test:
        documents, findings = read_corpus(corpus := _without_test(corpus))
    check_classes(documents, corpus, findings)
    settled = replace(settled, corpus=corpus)
    used = f", with {roles}" if (roles := described(settled.roles(findings))) else ""
    read = f"{findings.how} {findings.rows:,} rows in {len(findings.labels):,} classes{used}."
    if is_multi(documents["label"]):
        none = counted(int((documents["label"].list.len() == 0).sum()), "row")
        read += f" A row may have several labels, and {none} will be learned as having none."
    tell([read, *settled.remarks(), *findings.lines()])
    columns = _column_entries(settled)

    if isinstance(corpus.data, Parts):
        parts = {part: _relative(path, folder) for part, path in corpus.data if path}
        named = (f"{part} is {listed(each(path), 2)}" for part, path in parts.items())
        tell([f"The data comes split: {', '.join(named)}."])
        data = "    data:\n" + "".join(_entry(part, path, 6) for part, path in parts.items())
        split = "    # split: grouped  # to pool the parts and split them afresh\n"
    else:
        data = _entry("data", _relative(corpus.data, folder))
        split = "    # split: ordered  # to test on the last rows, as for data in time order\n"
        split += "    # folds: 5  # cross-validation, for a small corpus\n"
    reading = [
        _entry(key, value) for key in Reading.model_fields if (value := getattr(corpus, key)) is not None
    ]
    results = results_name(file, folder)
    opening = "# Run this with `outdomain run`. Paths are relative to this file.\n"
    if results != RESULTS:
        opening += _entry("results", results, 0, f"the folder '{RESULTS}' is part of the data")
    name = _entry(task_name(file, corpus, folder / results, config), {}, 2).replace(" {}", "")
    return "".join([opening, "tasks:\n", name, data, *columns, *reading, split, _ENDING])


def _for_stories(file: Path, options: dict[str, Any], proposed: dict[str, str], config: Path) -> str:
    if foreign := options.keys() - Collection.model_fields.keys():
        raise OutdomainError(f"`{min(foreign)}` is for a classifier. Leave it out to compare stories.")
    # Only the user knows whether a score is a person's or a program's.
    guessed = {setting: column for setting, column in proposed.items() if setting != "ratings"}
    collection = validated(Collection, {"data": file, **guessed, **options})
    stories = read_collection(collection)
    systems = dict.fromkeys(filter(None, stories.get("system", ())))
    by = f" by {listed(systems)}" if systems else ""
    by += f", with {described(guessed)}" if guessed else ""
    tell([f"Read {len(stories['text']):,} stories{by}. To train a classifier instead, name its `label`."])
    given = {"data": _relative(collection.data, config.parent), **guessed, **options}
    given |= {key: getattr(collection, key) for key in given.keys() & {"text", "system"}}  # one is no list
    entries = [_entry(key, value, 6) for key, value in given.items()]
    if "ratings" in proposed:
        tell([f"If '{proposed['ratings']}' holds people's ratings, remove the # before it in the config."])
    if "ratings" not in stories:
        rated = _entry(
            "ratings", [proposed.get("ratings", "coherence")], 0, "people's ratings, which then rank"
        )
        entries.append(f"      # {rated}")
    return _STORIES.format(entries="".join(entries))


def _opening_comment(study: Path) -> str:
    lines = study.read_text(encoding="utf-8").splitlines(keepends=True)
    return "".join(takewhile(lambda line: line.startswith("#"), lines))


def _for_example(folder: Path) -> str:
    """The default config, with a copy of the example beside it."""
    example, copy = bundle() / "resources" / "example", folder / "example"
    files = [path.relative_to(example) for path in example.rglob("*") if path.is_file()]
    if not copy.exists():
        with atomic(copy, folder=True) as partial:
            shutil.copytree(example, partial, dirs_exist_ok=True, copy_function=shutil.copyfile)
    elif not all((copy / file).is_file() for file in files):
        raise OutdomainError(f"{copy} exists, and is not the example. Work in another folder.")
    return (bundle() / "config.yaml").read_text(encoding="utf-8").replace("resources/example", "example")


def write_config(
    file: Path | None, study: str | None, output: Path, force: bool, options: dict[str, Any]
) -> None:
    if file and study:
        raise OutdomainError("Give a file or --study, not both.")
    if options and not file:
        raise OutdomainError(f"--{next(iter(options))} says how a file is read. Name the file too.")
    if output.suffix.lower() not in (".yaml", ".yml"):
        raise OutdomainError(f"A config's name ends in .yaml, and {output} does not.")
    if output.exists() and not force:
        raise OutdomainError(f"{output} exists. Name another file with -o, or replace it with --force.")
    path = Path(os.path.abspath(output))  # noqa: PTH100
    if file:
        with speaking_of_options():
            reading = validated(Reading, {key: options[key] for key in options.keys() & Reading.model_fields})
            proposal = propose(existing(file), reading, options)
            fits = options.keys() <= Collection.model_fields.keys()
            if options.keys() & _OF_STORIES or (fits and proposal.are_stories):
                config = _for_stories(file, options, proposal.columns, path)
            else:
                config = _for_data(file, options, path)
    elif study:
        config = _STUDY.format(name=study, about=_opening_comment(study_file(study)))
    else:
        config = _for_example(path.parent)
    with atomic(output) as partial:
        partial.write_text(config, encoding="utf-8")
    named = "" if output == Path("config.yaml") else f" {shlex.quote(str(output))}"
    print(f"Wrote {output}. Look it over, then: outdomain run{named}")
