"""Runs the manual's commands, configs and Python, on slices of the example under the manual's file names.

Tiny random checkpoints stand in for the published ones, and a fake server for CoreNLP.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import checkpoints
import polars as pl
import pytest
import yaml
from cli.exports import label_studio_task
from docs.pages import PAGES, blocks
from stories import tiny
from workflow.project import Project

from outdomain.config import load_config
from outdomain.home import bundle, cache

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
# `make` and SLURM have checks of their own.
COMMANDS = {
    page.name: lines
    for page, text in PAGES.items()
    if (lines := [line for line in "".join(blocks("sh", text)).splitlines() if not line.startswith("make ")])
    and page.name != "cluster.md"
}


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


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch, stand_ins):
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(stand_ins))
    monkeypatch.chdir(tmp_path)
    tickets, stories = pl.read_csv(EXAMPLE / "tickets.csv"), pl.read_csv(EXAMPLE / "stories" / "careful.csv")
    later = tickets.drop("label").tail(20)
    for name, table in {"tickets": tickets.head(150), "next-month": later, "more_tickets": later}.items():
        table.write_csv(f"{name}.csv")
        table.write_excel(f"{name}.xlsx")
    tasks = [
        label_studio_task(n, row["text"], [row["label"]])
        for n, row in enumerate(tickets.head(150).rows(named=True))
    ]
    Path("export.json").write_text(
        json.dumps([task | {"data": {"title": "Help", **task["data"]}} for task in tasks])
    )
    stories.head(4).write_csv("stories.csv")
    stories.tail(4).with_columns(coherence=pl.Series([1, 3, 2, 5])).write_excel("rated.xlsx")
    shutil.copy(EXAMPLE / "chats.csv", tmp_path)
    shutil.copytree(EXAMPLE / "stories" / "tales", "tales")
    (learner,) = (code for code in blocks("python") if code.startswith("# by_length.py"))
    Path("by_length.py").write_text(learner)


@pytest.mark.parametrize("page", COMMANDS)
def test_commands(page):
    for line in COMMANDS[page]:
        program, *arguments = shlex.split(line, comments=True)
        assert program == "outdomain"
        subprocess.run([sys.executable, "-m", "outdomain.cli", *arguments], check=True)
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).stat().st_size > 0


def run(config):
    Path("config.yaml").write_text(config)
    loaded = load_config("config.yaml", {"seeds": [0]})
    if not loaded.study and (given := yaml.safe_load(config)).get("tasks"):  # one split is quicker than five
        for name, task in given["tasks"].items():
            given["tasks"][name] = {"test_share": 0.2} | ({"data": task} if isinstance(task, str) else task)
        Path("config.yaml").write_text(yaml.safe_dump(given, sort_keys=False))
    project = Project(Path.cwd(), None)
    if loaded.study:  # a study needs its data, and many minutes
        assert project.pending()
    else:
        project.run("--config", "seeds=[0]", "threads=1")
        assert set(pl.read_parquet("results/metrics.parquet")["model"]) == set(loaded.tasks and loaded.models)
        assert bool(loaded.stories) == Path("results/stories/scores.parquet").exists()
    return loaded


@pytest.mark.parametrize("config", blocks("yaml"), ids=lambda text: " ".join(text.split())[-40:])
def test_configs(config, serve):
    given = yaml.safe_load(config)
    if not {"tasks", "stories", "study"} & set(given):
        config += "tasks: {tickets: tickets.csv}\n"
    corenlp = serve(lambda _, text: (200, b'{"sentences": [{"parse": "(ROOT (NN w%d))"}]}' % len(text)))
    assert set(given) <= run(config.replace("http://localhost:9000", corenlp.url)).model_fields_set
    if "by_length" in config:
        assert Path("results/models/tickets/length/seed-0/means.json").exists()


def test_python():
    run("tasks: {tickets: tickets.csv}\nmodels: [tfidf]\n")
    examples = [code for code in blocks("python") if not re.match(r"# \S+\.py", code)]
    subprocess.run([sys.executable, "-c", "\n".join(examples)], check=True)
