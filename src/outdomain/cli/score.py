"""`outdomain score`: the story measures of a file or a folder."""

from pathlib import Path
from typing import Any

import polars as pl

from outdomain.cli.options import existing, plain_warnings, speaking_of_options, validated
from outdomain.stories.collection import read_collection
from outdomain.stories.settings import Collection
from outdomain.tables.writer import check_output, write_table


def score_file(file: Path, output: Path, options: dict[str, Any], models: dict[str, Any]) -> None:
    file = existing(file)
    check_output(output, [file, *(Path(name).expanduser() for name in models.values())])
    with speaking_of_options():
        stories = read_collection(validated(Collection, {"data": file, **options}))

    from outdomain.stories.score import score_stories  # torch loads only once the file is known to be good

    if "tuned" in models:
        from outdomain.stories.transfer.tuned import read_card

        needed = (Path(dependency.name) for dependency in read_card(models["tuned"]).recipe.dependencies())
        check_output(output, filter(Path.is_absolute, needed))
    with plain_warnings():
        scores = score_stories(stories["text"], stories.get("prompt"), **models)
    stories = {"id": [str(number + 1) for number in range(scores.height)], **stories}
    named = [pl.Series(name, list(stories[name]), pl.String) for name in ("id", "group") if name in stories]
    write_table(output, [pl.DataFrame(named).hstack(scores)])
    unscored = scores["quality"].null_count()
    why = f" No quality for {unscored:,} of them: the column 'notes' says why." if unscored else ""
    print(f"Wrote the measures of {scores.height:,} stories to {output}.{why}")
