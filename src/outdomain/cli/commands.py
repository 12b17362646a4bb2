"""The commands' arguments and help. Each imports its work when it is called, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from outdomain import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Text = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="The text column: its name, its number from 1, or a dotted path. Repeat it for several.",
    ),
]
Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="COLUMN", help="The label column. Repeat it for a 0/1 column for each label."),
]
MultiLabel = Annotated[
    str | None,
    Option(
        metavar="SEPARATOR|true|false", help="Whether a row may have several labels, and what joins them."
    ),
]
Group = Annotated[
    str | None,
    Option(metavar="COLUMN|false", help="The column of sources, such as sites or authors; false for none."),
]
Output = Annotated[
    Path,
    Option("--output", "-o", metavar="FILE", help="The table to write: csv, tsv, xlsx, jsonl or parquet."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Force = Annotated[bool, Option("--force", help="Replace the output, whatever it holds.")]
SavedModel = Annotated[Path, Argument(help="A saved model, such as results/final/TASK.")]
Texts = Annotated[Path, Argument(help="A table, a file with a text on each line, or a folder of texts.")]
Trees = Annotated[str | None, Option(metavar="COLUMN", help="Bracketed trees, if the model needs them.")]
TrustRemoteCode = Annotated[
    bool, Option("--trust-remote-code", help="Let a model run the code that its checkpoint came with.")
]
Prompt = Annotated[str | None, Option(metavar="COLUMN", help="The prompts that stories were written for.")]
System = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN", help="The story generators' names. Repeat it if each has its own column of stories."
    ),
]
Ratings = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="People's ratings of stories, which rank.")
]
Scores = Annotated[list[str] | None, Option(metavar="COLUMN", help="Other scores of stories, to check.")]
# These are the config's reading settings, under the same names and with the same values.
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Separator = Annotated[
    str | None, Option(metavar="CHARACTER", help="What separates cells, such as ';' or tab.")
]
Quoting = Annotated[str | None, Option(metavar="true|false", help="Whether quotes enclose cells.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Needed beyond UTF-8 and UTF-16: cp1252 for Excel's CSV.")
]
Header = Annotated[
    str | None, Option(metavar="LINE|false", help="The header's line, or false if there is none.")
]


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


def _version(asked: bool) -> None:
    if asked:
        print(f"outdomain {__version__}")
        raise typer.Exit


@app.callback()
def outdomain(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """How well language models carry over to unseen text, and whether the result can be believed.

    Start with `outdomain init FILE`, then `outdomain run`. The model to use is then results/final/TASK.
    """


@app.command()
def init(
    file: Annotated[
        Path | None, Argument(help="Your table or folder. Without it: the bundled example.")
    ] = None,
    study: Annotated[str | None, Option(metavar="NAME", help="Start from a bundled study.")] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The config to write.")] = Path(
        "config.yaml"
    ),
    force: Annotated[bool, Option("--force", help="Replace the config if it exists.")] = False,
    text: Text = None,
    label: Labels = None,
    multi_label: MultiLabel = None,
    group: Group = None,
    system: System = None,
    prompt: Prompt = None,
    ratings: Ratings = None,
    scores: Scores = None,
    sheet: Sheet = None,
    separator: Separator = None,
    quoting: Quoting = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Write a config to start from."""
    from outdomain.cli.init import write_config

    reading = _given(sheet=sheet, separator=separator, quoting=quoting, encoding=encoding, header=header)
    columns = _given(text=text, label=label, multi_label=multi_label, group=group)
    columns |= _given(system=system, prompt=prompt, ratings=ratings, scores=scores)
    write_config(file, study, output, force, columns | reading)


@app.command()
def inspect(
    file: Annotated[Path, Argument(help="A table, a folder of classes, or a config.")],
    text: Text = None,
    label: Labels = None,
    multi_label: MultiLabel = None,
    group: Group = None,
    as_json: Json = False,
    pages: Annotated[
        str | None, Option(metavar="true|false", help="Whether files are raw web pages.")
    ] = None,
    sheet: Sheet = None,
    separator: Separator = None,
    quoting: Quoting = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Show what is read from a corpus, and audit it."""
    from outdomain.cli.inspect import inspect_data

    reading = _given(sheet=sheet, separator=separator, quoting=quoting, encoding=encoding, header=header)
    columns = _given(text=text, label=label, multi_label=multi_label, group=group, pages=pages)
    inspect_data(file, columns | reading, as_json)


@app.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
def run(
    arguments: Annotated[list[str] | None, Argument(metavar="[CONFIG] [SNAKEMAKE OPTIONS]")] = None,
) -> None:
    """Train, test and report, as the config says.

    CONFIG is config.yaml by default, and results go to results/ in this folder. Every core and GPU is used.
    Other options go to Snakemake: -n for a dry run, --cores 4, --config effort=quick, --profile slurm.
    So do targets: a path under results/ makes only that file, and `tidy` deletes artifacts no longer needed.
    """
    from outdomain.cli.run import run_workflow

    run_workflow(arguments or [])


@app.command()
def predict(
    model: SavedModel,
    file: Texts,
    output: Output,
    text: Text = None,
    trees: Trees = None,
    accuracy: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="Mark rows for review, so that the rest reach this accuracy, such as 0.95."
        ),
    ] = None,
    explain: Annotated[
        bool,
        Option("--explain", help="Add the words that drove each answer. It takes about 10 times as long."),
    ] = False,
    plain: Annotated[
        bool, Option("--plain", help="Leave out confidence and novelty, which is faster.")
    ] = False,
    force: Force = False,
    trust_remote_code: TrustRemoteCode = False,
    sheet: Sheet = None,
    separator: Separator = None,
    quoting: Quoting = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Label a file with a saved model."""
    from outdomain.cli.predict import predict_file

    reading = _given(sheet=sheet, separator=separator, quoting=quoting, encoding=encoding, header=header)
    switches = {"trust_remote_code": trust_remote_code, "explain": explain, "plain": plain, "force": force}
    predict_file(model, file, output, text, trees, reading, accuracy=accuracy, **switches)


@app.command()
def check(
    model: SavedModel,
    file: Texts,
    text: Text = None,
    trees: Trees = None,
    as_json: Json = False,
    to_label: Annotated[
        int | None, Option(metavar="N", help="Write the N rows that are most worth labelling to -o.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="That sheet: xlsx, csv, tsv, jsonl or parquet."),
    ] = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The sheet's column to fill in.")] = None,
    force: Force = False,
    trust_remote_code: TrustRemoteCode = False,
    sheet: Sheet = None,
    separator: Separator = None,
    quoting: Quoting = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Say, without labels, whether a file has shifted and what accuracy to expect on it."""
    from outdomain.cli.check import check_file

    reading = _given(sheet=sheet, separator=separator, quoting=quoting, encoding=encoding, header=header)
    columns = _given(text=text, label=label, trees=trees)
    switches = {"trust_remote_code": trust_remote_code, "as_json": as_json, "force": force}
    check_file(model, file, columns, reading, to_label=to_label, output=output, **switches)


@app.command()
def evaluate(
    model: SavedModel,
    file: Annotated[Path, Argument(help="A labelled table, a folder of classes, or a sheet from check.")],
    text: Text = None,
    label: Labels = None,
    group: Group = None,
    trees: Trees = None,
    as_json: Json = False,
    trust_remote_code: TrustRemoteCode = False,
    sheet: Sheet = None,
    separator: Separator = None,
    quoting: Quoting = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Score a saved model on a labelled file."""
    from outdomain.cli.evaluate import evaluate_file

    reading = _given(sheet=sheet, separator=separator, quoting=quoting, encoding=encoding, header=header)
    columns = _given(text=text, label=label, group=group, trees=trees)
    evaluate_file(model, file, columns, reading, as_json, trust_remote_code)


@app.command()
def score(
    stories: Annotated[Path, Argument(help="A table of stories, a folder with one in each file, or a text.")],
    output: Output,
    text: Text = None,
    prompt: Prompt = None,
    identifier: Annotated[str | None, Option("--id", metavar="COLUMN", help="The stories' ids.")] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Genres or other groups, to keep.")] = None,
    system: System = None,
    ratings: Ratings = None,
    scores: Scores = None,
    judge: Annotated[str | None, Option(metavar="MODEL", help="A chat model that rates each story.")] = None,
    criteria: Annotated[list[str] | None, Option(metavar="NAME", help="What the judge rates.")] = None,
    server: Annotated[str | None, Option(metavar="URL", help="The judge's server, if it has one.")] = None,
    key_variable: Annotated[str | None, Option(metavar="NAME", help="The variable with its key.")] = None,
    kind: Annotated[
        str | None, Option("--format", metavar="table|story|anthology", help="What a text file holds.")
    ] = None,
    tuned: Annotated[Path | None, Option(metavar="FOLDER", help="A run's tuned model, for transfer.")] = None,
    language_model: Annotated[
        str | None, Option(metavar="NAME", help="For perplexity. Default: GPT-2.")
    ] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help="The sentence encoder.")] = None,
    spacy: Annotated[str | None, Option(metavar="NAME", help="The spaCy pipeline.")] = None,
    precision: Annotated[
        str | None, Option(metavar="auto|float32", help="auto uses bfloat16 where the CPU has it.")
    ] = None,
    force: Force = False,
    sheet: Sheet = None,
    separator: Separator = None,
    quoting: Quoting = None,
    encoding: Encoding = None,
    header: Header = None,
) -> None:
    """Measure stories and compare their systems, without a config."""
    from outdomain.cli.score import score_file

    reading = _given(sheet=sheet, separator=separator, quoting=quoting, encoding=encoding, header=header)
    columns = _given(text=text, prompt=prompt, id=identifier, group=group, system=system, format=kind)
    columns |= _given(ratings=ratings, scores=scores)
    judging = _given(model=judge, criteria=criteria, server=server, key_variable=key_variable)
    models = _given(
        tuned=tuned, language_model=language_model, encoder=encoder, spacy=spacy, precision=precision
    )
    score_file(stories, output, columns | reading, models, judging, force)
