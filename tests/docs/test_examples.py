"""Follows each page of the manual from top to bottom, on slices of the example.

Tiny random checkpoints stand in for the published ones, and a fake server for CoreNLP.
"""

import json
import re
import shutil
import subprocess
import sys
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

import checkpoints
import polars as pl
import pytest
import yaml
from cli.exports import label_studio_task
from docs.pages import PAGES, commands, steps
from stories import tiny
from workflow.project import Project

from outdomain.config import load_config
from outdomain.home import bundle, cache

pytestmark = pytest.mark.slow

EXAMPLE = bundle() / "resources" / "example"
STAND_INS = {
    "bert": [
        "google-bert/bert-base-uncased",
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/roberta-base",
    ],
    "sentence": [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-distilroberta-v1",
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ],
    "gpt2": ["openai-community/gpt2"],
}
# The wheel's test follows the tutorial, SLURM's the cluster's page, and the workflow's the new stage.
ELSEWHERE = ("tutorial.md", "cluster.md", "architecture.md")
FOLLOWED = {page.name: steps(text) for page, text in PAGES.items() if page.name not in ELSEWHERE}


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """A download cache in which they count as fetched."""
    folder, texts = tmp_path_factory.mktemp("cache"), pl.read_csv(EXAMPLE / "tickets.csv")["text"]
    checkpoints.build("bert", folder / "bert", texts)
    checkpoints.build_sentence_encoder(folder / "sentence", texts)
    tiny.build(folder / "gpt2", max_position_embeddings=1024)
    (folder / "checkpoints").mkdir()
    for kind, names in STAND_INS.items():
        for name in names:
            record = folder / "checkpoints" / f"{name.replace('/', '--')}@main.json"
            record.write_text(json.dumps({"folder": str(folder / kind)}))
    (cache() / "spacy").mkdir(parents=True, exist_ok=True)
    (folder / "spacy").symlink_to(cache() / "spacy")
    return folder


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Under the names that the manual uses."""
    folder = tmp_path_factory.mktemp("files")
    tickets = pl.read_csv(EXAMPLE / "tickets.csv").filter(pl.col("group").is_in(["food", "public"]))
    later = pl.read_csv(EXAMPLE / "next-month.csv")
    days = [date(2026, 1, 1) + timedelta(days) for days in range(len(tickets))]
    urgent = pl.when(pl.col("text").str.contains("!")).then(pl.lit("urgent"))
    careful, careless = (pl.read_csv(EXAMPLE / "stories" / f"{name}.csv") for name in ("careful", "careless"))
    stories = pl.concat(
        table.head(3).select("prompt", "story", system=pl.lit(name), rating=pl.Series(ratings))
        for name, table, ratings in [("a", careful, [4, 5, 3]), ("b", careless, [1, 3, 2])]
    )
    tables = {
        "tickets": tickets,
        "dated": tickets.with_columns(created=pl.Series(days)),
        "tagged": tickets.select(
            "text", tags=pl.concat_str("label", urgent, separator="|", ignore_nulls=True)
        ),
        "vendor": tickets.select("text", answer=pl.col("label").shift(1, fill_value="fault")),
        "chats": pl.read_csv(EXAMPLE / "chats.csv"),
        "next-month": later,
        "more_tickets": later.select("text"),
        "stories": stories,
        "rated": careful.tail(3).with_columns(coherence=pl.Series([1, 3, 2])),
    }
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
        table.write_excel(folder / f"{name}.xlsx")
    tasks = (label_studio_task(n, text, [label]) for n, (text, label, _) in enumerate(tickets.rows()))
    export = [task | {"data": {"title": "Help", **task["data"]}} for task in tasks]
    (folder / "export.json").write_text(json.dumps(export))
    shutil.copytree(EXAMPLE / "stories" / "tales", folder / "tales")
    return folder


@pytest.fixture(scope="module")
def results(files, tmp_path_factory):
    """For a page that starts from a trained model."""
    config = {"tasks": {"tickets": str(files / "tickets.csv")}, "effort": "quick"}
    (project := Project(tmp_path_factory.mktemp("trained"), config)).run()
    return project.results


def write_config(code, corenlp):
    given = yaml.safe_load(code.replace("http://localhost:9000", corenlp))
    if not {"tasks", "stories", "study"} & set(given):
        given["tasks"] = {"tickets": "tickets.csv"}
    Path("config.yaml").write_text(yaml.safe_dump(given, sort_keys=False))
    assert set(given) <= load_config("config.yaml").model_fields_set


def run_config():
    config, project = load_config("config.yaml"), Project(Path.cwd(), None)
    if config.study:  # a study needs its data, and many minutes
        assert project.pending()
        return
    project.run("--config", "seeds=[0]", "threads=1")
    assert set(pl.read_parquet("results/metrics.parquet")["model"]) == set(config.tasks and config.models)
    assert bool(config.stories) == Path("results/stories/scores.parquet").exists()


def run_commands(code):
    for arguments in commands(code):
        if arguments[0] == "init":  # it would stop at the config that the page showed before
            Path("config.yaml").unlink(missing_ok=True)
        subprocess.run([sys.executable, "-m", "outdomain.cli", *arguments], check=True)
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).stat().st_size > 0


@pytest.mark.parametrize("page", [page for page, found in FOLLOWED.items() if found])
def test_page(page, files, stand_ins, serve, tmp_path, monkeypatch, request):
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(stand_ins))
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    corenlp = serve(lambda _, text: (200, b'{"sentences": [{"parse": "(ROOT (NN w%d))"}]}' % len(text)))
    session = []
    for (language, code), (_, following) in pairwise([*FOLLOWED[page], ("", "")]):
        if "results/" in code and "outdomain run" not in code and not Path("results").exists():
            shutil.copytree(request.getfixturevalue("results"), "results")
        if language == "sh":
            run_commands(code)
        elif language == "yaml":
            write_config(code, corenlp.url)
            if "outdomain run" not in following:
                run_config()
        elif named := re.match(r"# (\S+\.py)", code):
            Path(named[1]).write_text(code)
        else:
            session.append(code)
    subprocess.run([sys.executable, "-c", "\n".join(session)], check=True)
