import json
import subprocess
import sys

import pytest
import toy
from toy import notes, write_csv

from outdomain import __version__
from outdomain.config import load_config
from outdomain.corpora.documents import read_corpus
from outdomain.files import LEDGER
from outdomain.home import bundle

ROWS = notes(30)


def only_task(path="config.yaml"):
    (task,) = load_config(path).tasks.values()
    return task


def test_help_and_version_import_nothing_heavy(outdomain):
    assert outdomain("--version").out == f"outdomain {__version__}\n"
    command = [sys.executable, "-X", "importtime", "-m", "outdomain.cli", "predict", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "snakemake", "torch"}


def test_inspect_counts_usable_rows_before_de_duplication(outdomain, here):
    write_csv(here / "a.csv", [("a b", "x"), ("a b", "X"), ("", "x"), ("c", "y")], ("Body", "category"))
    found = json.loads(outdomain("inspect", "a.csv", "--json").out)
    assert (found["rows"], found["labels"], found["audit"]["duplicates"]) == (3, {"x": 2, "y": 1}, 1)
    told = outdomain("inspect", "a.csv").out
    assert "text from 'Body', label from 'category'" in told
    assert "Skipped 1 (empty text): a.csv, line 4" in told


def test_inspect_keeps_control_characters_from_the_terminal(outdomain, here):
    write_csv(here / "a.csv", [("\x1b[2Jgone", "\x1b[31mx"), ("b", "y")])
    assert "\x1b" not in outdomain("inspect", "a.csv").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.cvs"], "a.cvs does not exist. Did you mean 'a.csv'?"),
        (["a.csv"], "Its columns are 'Betreff', 'Urteil'"),
        (["a.csv", "--text", "Betreff", "--label", "lable"], "Set `--label` to one of those"),
        (["a.csv", "--encoding", "klingon"], "--encoding: unknown encoding"),
        (["a.csv", "--separator", "::"], "--separator: give one character"),
    ],
)
def test_inspect_says_what_is_wrong(outdomain, here, arguments, message):
    write_csv(here / "a.csv", ROWS, ("Betreff", "Urteil"))
    assert message in outdomain("inspect", *arguments).error


def test_init_proposes_columns_by_their_values(outdomain, here):
    rows = [(f"T{n}", n % 2, label, text, f"site {n % 7}") for n, (text, label) in enumerate(ROWS)]
    write_csv(here / "May: tickets.csv", rows, ("Nr", "open", "no", "Was: #1", "Customer ID"))
    assert outdomain("init", "May: tickets.csv").error is None
    task = only_task()
    assert (task.text, task.label, task.group) == ("Was: #1", "no", "Customer ID")
    assert read_corpus(task.corpus)[0].select("text", "label").rows() == ROWS
    assert json.loads(outdomain("inspect", "config.yaml", "--json").out)["May_tickets"]["rows"] == 30


def test_init_on_a_file_with_no_header_loses_no_row(outdomain, here):
    write_csv(here / "a.csv", [row[::-1] for row in ROWS[1:]], ROWS[0][::-1])
    outdomain("init", "a.csv", "-o", "runs/mine.yaml")
    assert read_corpus(only_task("runs/mine.yaml").corpus)[0].select("text", "label").rows() == ROWS


@pytest.mark.parametrize("given", ["bank", "bank/train.csv"])
def test_init_keeps_a_published_split(outdomain, here, given):
    (here / "bank").mkdir()
    for part in ("train", "test"):
        write_csv(here / "bank" / f"{part}.csv", ROWS, ("text", "category"))
    outdomain("init", given)
    task = only_task()
    assert (task.splitting.kind, task.label, task.data.test) == ("given", "category", here / "bank/test.csv")


def test_a_column_called_group_is_used_unless_switched_off(outdomain, here):
    rows = [(text, label, n % 3, f"c{n % 7}") for n, (text, label) in enumerate(ROWS)]
    write_csv(here / "a.csv", rows, ("text", "label", "Group", "customer"))
    for options, column in [((), "Group"), (("--group", "false"), None)]:
        assert json.loads(outdomain("inspect", "a.csv", "--json", *options).out)["columns"]["group"] == column
        outdomain("init", "a.csv", "--force", *options)
        assert only_task().group == (column or False)


@pytest.mark.parametrize(("label", "results"), [("methods", "results"), ("results", "outdomain_results")])
def test_init_among_the_class_folders(outdomain, here, label, results):
    for name in ("aims", label):
        (here / name).mkdir()
        (here / name / "1.txt").write_text(f"the {name} of it")
    for _ in range(2):  # before a run, and after one
        assert outdomain("init", ".", "--force").error is None
        assert load_config("config.yaml").results.name == results
        (here / results / LEDGER).mkdir(parents=True, exist_ok=True)
        (here / results / "summary.txt").write_text("figures")
        findings = read_corpus(only_task().corpus)[1]
        assert (set(findings.labels), findings.lines()) == ({"aims", label}, [])


def test_init_takes_no_name_of_a_task_that_reads_other_data(outdomain, here):
    def name(folder, config, *options):
        assert outdomain("init", f"{folder}/data.csv", "-o", config, *options).error is None
        return next(iter(load_config(config).tasks))

    for folder in "ab":
        (here / folder).mkdir()
        write_csv(here / folder / "data.csv", ROWS)
    assert [name("a", "a.yaml"), name("b", "b.yaml")] == ["data", "b_data"]
    (here / "results/models/data").mkdir(parents=True)
    assert name("a", "a.yaml", "--force") == "data"
    assert name("b", "a.yaml", "--force") == "b_data"
    assert name("b", "elsewhere/b.yaml") == "data"


def test_init_replaces_nothing_unasked(outdomain, here):
    (here / "config.yaml").write_text("mine")
    assert "--force" in outdomain("init", "--study", "darknet").error
    assert (here / "config.yaml").read_text() == "mine"


@pytest.mark.parametrize("study", [path.stem for path in sorted(bundle().glob("resources/studies/*.yaml"))])
def test_init_from_each_study(outdomain, here, study):
    (here / "rated_stories.csv").touch()  # the table that users bring to the scratchplot study
    outdomain("init", "--study", study)
    assert load_config("config.yaml").study == study


def test_init_alone_copies_the_example(outdomain, here):
    outdomain("init")
    assert load_config("config.yaml").tasks["tickets"].data == here / "example" / "tickets.csv"
    assert "Did you mean 'darknet'?" in outdomain("init", "--study", "darkent", "--force").error


def test_init_prefers_named_classes_to_ticks_and_names_the_runner_up(outdomain, here):
    rows = [(text, ["Yes", "No"][n % 2], label) for n, (text, label) in enumerate(ROWS)]
    write_csv(here / "a.csv", rows, ("Note", "Checked?", "Filed under"))
    assert "could also be 'Checked?'" in outdomain("init", "a.csv").err
    assert only_task().label == "Filed under"


def test_init_leaves_out_a_test_file_with_no_labels(outdomain, here):
    write_csv(here / "train.csv", ROWS)
    write_csv(here / "test.csv", [(n, text) for n, (text, _) in enumerate(ROWS)], ("id", "text"))
    assert "only train.csv is used" in outdomain("init", "train.csv").err
    assert only_task().data == here / "train.csv"


def test_inspect_shows_a_configs_stories(outdomain, here):
    write_csv(here / "a.csv", [("One.", "p", "x"), ("Two.", "p", "y")], ("story", "prompt", "genre"))
    (here / "config.yaml").write_text("stories: {collections: {a: a.csv, b: {generate: {prompts: [p]}}}}")
    assert json.loads(outdomain("inspect", "config.yaml", "--json").out) == {
        "stories/a": {"rows": 2, "prompts": 1, "groups": {"x": 1, "y": 1}},
        "stories/b": {"prompts": 1},
    }


def test_init_proposes_the_dates_that_it_can_read(outdomain, here):
    rows = [(text, label, f"{1 + n % 28}/{1 + n % 12}/2020") for n, (text, label) in enumerate(toy.notes(90))]
    for name, kept in {"clear": rows, "vague": [row for n, row in enumerate(rows) if n % 28 < 12]}.items():
        toy.write_csv(here / f"{name}.csv", kept, ("text", "label", "opened"))
        outdomain("init", f"{name}.csv", "-o", f"{name}.yaml")
    assert load_config("clear.yaml").tasks["clear"].splitting.kind == "temporal"
    assert load_config("vague.yaml").tasks["vague"].time is None
    assert "# time: opened" in (here / "vague.yaml").read_text()
