"""`outdomain score`: the story measures of a file or a folder, and the verdict on its systems."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from outdomain.cli.options import as_options, existing, plain_warnings, speaking_of_options, tell, validated
from outdomain.cli.replacing import check_replaceable
from outdomain.errors import OutdomainError
from outdomain.stories.collection import prepare, read_collection
from outdomain.stories.evaluation.columns import further_scores, gather, ratings_in, with_judged, with_systems
from outdomain.stories.judge.settings import Judge, LocalJudge, ServerJudge
from outdomain.stories.propose import propose
from outdomain.stories.settings import AUTHORED, Collection
from outdomain.tables.findings import listed
from outdomain.tables.writer import check_output, write_table

_HOLDS = {
    "system": "names the generators",
    "prompt": "holds the prompts",
    "ratings": "holds people's ratings",
}


def _judge(options: dict[str, Any]) -> Judge | None:
    if not options:
        return None
    if "model" not in options:
        raise OutdomainError(
            f"--{next(iter(options)).replace('_', '-')} needs a judge. Name a model as --judge."
        )
    if "server" in options:
        return validated(ServerJudge, options)
    if "key_variable" in options:
        raise OutdomainError("--key-variable needs a server. Give its address as --server.")
    folder = Path(options["model"]).expanduser()
    return validated(LocalJudge, options | ({"model": str(folder.absolute())} if folder.is_dir() else {}))


def _remarks(file: Path, collection: Collection, options: dict[str, Any]) -> Iterator[str]:
    """What the user may not have meant. It is said before the models make them wait."""
    if isinstance(collection.text, tuple):
        yield f"The columns {listed(collection.text)} are joined into one story for each row."
        yield "If each is a generator's, name them as `system` instead."
    for setting, column in propose(file, collection, options).columns.items():
        if setting in _HOLDS:
            yield f"'{column}' is not used. If it {_HOLDS[setting]}, add --{setting} {shlex.quote(column)}"


def _compare(stories: pl.DataFrame) -> None:
    from outdomain.report.text import at_a_glance
    from outdomain.stories.evaluation.ranking import standings
    from outdomain.stories.report.ranking import agreement_table, beside_each_other
    from outdomain.stories.report.verdicts import verdict

    found = standings(stories)
    tables = [beside_each_other(found, found.lead)] if found.lead else []
    tables += [agreement_table(found.agreement)] if len(found.agreement) else []
    print(f"{as_options(at_a_glance(verdict(found), tables))}\n")


def _is_scored(rows: pl.DataFrame) -> bool:
    return {"quality", "perplexity", "notes"} <= set(rows.columns)


def score_file(
    file: Path,
    output: Path,
    options: dict[str, Any],
    models: dict[str, Any],
    judging: dict[str, Any],
    force: bool = False,
) -> None:
    file, judge = existing(file), _judge(judging)
    named = [*models.values(), *([judge.name] if judge else [])]
    check_output(output, [file, *(Path(name).expanduser() for name in named)])
    if not force:
        check_replaceable(output, _is_scored, "an earlier output of `outdomain score`")
    with speaking_of_options():
        typed = read_collection(collection := validated(Collection, {"data": file, **options}))
    tell(_remarks(file, collection, options))

    from outdomain.stories.score import score_stories  # torch loads only once the file is known to be good

    if "tuned" in models:
        from outdomain.stories.transfer.tuned import read_card

        needed = (Path(dependency.name) for dependency in read_card(models["tuned"]).recipe.dependencies())
        check_output(output, filter(Path.is_absolute, needed))
    stories, judged = prepare(typed), None
    title = file.stem if file.stem != AUTHORED else f"{AUTHORED} stories"  # that name is not split by system
    if judge:  # first, so that a wrong address or key costs no wait
        from outdomain.stories.judge.judge import judge as ask

        with speaking_of_options():
            judged = ask({title: stories}, judge, models.get("precision", "auto"))
    with plain_warnings():
        scores = score_stories(typed["text"], typed.get("prompt"), **models)
    measured = stories.hstack(scores)
    measured = gather({title: measured if judged is None else with_judged(measured, judged)})
    added = [*further_scores(measured), *ratings_in(measured)]
    kept = stories.select(name for name in ("id", "system", "group") if name == "id" or name in typed)
    write_table(output, [kept.hstack(measured.select(*scores.columns, *added))])
    if added or with_systems(measured)["system"].n_unique() > 1:
        _compare(measured)
    unscored = scores["quality"].null_count()
    why = f" No quality for {unscored:,} of them: the column 'notes' says why." if unscored else ""
    print(f"Wrote the measures of {scores.height:,} stories to {output}.{why}")
