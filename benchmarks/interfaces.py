"""Each command and Python call on a small and a large input, beside a script for the same job.

    OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 python benchmarks/interfaces.py [PART ...] [--keep FOLDER]

Times are CPU seconds, child processes included. A command's time includes its start. A Python call is timed
after a first call on other rows, which does the imports and loads any encoder. The corpus is scaling.py's,
the stories are the example's, and the scripts are in interface_peers.py.
"""

import argparse
import contextlib
import ctypes
import io
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import interface_peers as peers
import polars as pl
import psutil
import tree_encoding
from scaling import MINILM, made_up_corpus, write_project

import outdomain
from outdomain.features.rows import Rows
from outdomain.features.settings import Parses
from outdomain.home import bundle
from workflow import PR_SET_CHILD_SUBREAPER

Job = Callable[[], object]

# The rows of the small and the large input.
INSPECTED, EXPLAINED, STORIES, TREES = (100, 50_000), (100, 5000), (1, 10), (10, 1000)
TRAINED = {"tfidf": (300, 10_000), "sbert": (300,)}
LABELLED = {"tfidf": (100, 10_000), "sbert": (100, 2000)}
SETTINGS = {"tfidf": {}, "sbert": {"checkpoint": MINILM}}
FINAL, PICKLED = "results/final/corpus", "peer.pkl"

corpus = cache(partial(made_up_corpus, max(INSPECTED)))


def seconds(job: Job) -> float:
    def of_children() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, start = set(psutil.Process().children()), of_children() + time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        job()
    end = time.process_time()
    psutil.wait_procs(set(psutil.Process().children()) - before)  # the server that forks a run's jobs
    return of_children() + end - start


def show(name: str, rows: int, job: Job, peer: Job | None = None) -> None:
    line = f"{name:28}{rows:8,}{(own := seconds(job)):9.3f} s"
    if peer:
        line += f"   peer {(other := seconds(peer)):7.3f} s {other / own:6.2f}x"
    print(line, flush=True)


def python(*arguments: str) -> Job:
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


command = partial(python, "-m", "outdomain.cli")
script = partial(python, str(Path(peers.__file__).resolve()))


def new_file(rows: int) -> pl.DataFrame:
    """Rows that no model here is trained on."""
    (new := corpus().tail(rows)).write_csv("new.csv")
    return new


def reading() -> None:
    for rows in INSPECTED:
        new_file(rows)
        show("outdomain init", rows, command("init", "new.csv", "--force"))
        for peer in ("inspect", "inspect_twins"):
            show(f"outdomain {peer}", rows, command("inspect", "new.csv"), script(peer, "new.csv"))


def training(model: str) -> None:
    """Leaves the models of the last corpus."""
    peer = ["corpus.csv", PICKLED, *SETTINGS[model].values()]
    for rows in TRAINED[model]:
        table, models = corpus().head(rows), {model: SETTINGS[model]}
        for folder in ("results", "compared"):
            shutil.rmtree(folder, ignore_errors=True)
        write_project(Path.cwd(), table, models)
        show(f"outdomain run, {model}", rows, command("run", "--cores", "1"), script("run", *peer))
        if model == "tfidf":  # it starts the same workflow, whatever the model
            compare = partial(outdomain.compare, table, models=models, results="compared", cores=1)
            outdomain.load_model(FINAL), peers.Model(PICKLED)
            show(f"compare, {model}", rows, partial(compare, progress=False), partial(peers.run, *peer))
            load = partial(outdomain.load_model, FINAL)
            show(f"load_model, {model}", rows, load, partial(peers.Model, PICKLED))


def commands(model: str) -> None:
    ours, theirs = (FINAL, "new.csv"), (PICKLED, "new.csv")
    predict = partial(command, "predict", *ours, "-o", "ours.csv")
    for rows in LABELLED[model]:
        labels = new_file(rows)["label"]
        show(f"outdomain predict, {model}", rows, predict(), script("predict", *theirs, "peer.csv"))
        right = ((pl.read_csv(f"{way}.csv")["predicted"] == labels).mean() for way in ("ours", "peer"))
        print("  accuracy {:.3f}, and the peer's {:.3f}".format(*right))
        if model == "tfidf":  # an encoder would add the same time to each
            show("outdomain evaluate, tfidf", rows, command("evaluate", *ours), script("evaluate", *theirs))
            show("outdomain check, tfidf", rows, command("check", *ours))
    for rows in EXPLAINED if model == "tfidf" else ():
        new_file(rows)
        show("predict --explain, tfidf", rows, predict("--explain"), script("explain", *theirs, "peer.csv"))


def calls(model: str) -> None:
    def ready(load: Callable[[str], object], path: str, method: str, rows: int) -> Job:
        """A model of its own for each call, since ours remembers the words that it has met."""
        call, columns = getattr(load(path), method), 2 if method == "evaluate" else 1
        call(*(column.to_list() for column in corpus().head(20)[:, :columns]))
        return partial(call, *(column.to_list() for column in corpus().tail(rows)[:, :columns]))

    ours, peer = partial(ready, outdomain.load_model, FINAL), partial(ready, peers.Model, PICKLED)
    for rows in LABELLED[model]:
        for method in ("predict", "evaluate", "check") if model == "tfidf" else ("predict",):
            other = peer(method, rows) if hasattr(peers.Model, method) else None
            show(f"{method}, {model}", rows, ours(method, rows), other)


def classifier(model: str) -> None:
    if not Path(PICKLED).exists():  # a kept folder has the models already
        training(model)
    commands(model)
    calls(model)


def stories() -> None:
    folder = bundle() / "resources" / "example" / "stories"
    table = pl.concat(pl.read_csv(file).select("prompt", "story") for file in sorted(folder.glob("*.csv")))
    outdomain.score_stories(table["story"].tail(1), table["prompt"].tail(1))
    for rows in STORIES:
        (some := table.head(rows)).write_csv("stories.csv")
        show("outdomain score", len(some), command("score", "stories.csv", "-o", "scores.csv"))
        show("score_stories", len(some), partial(outdomain.score_stories, some["story"], some["prompt"]))
    print(f"  {some['story'].str.count_matches(r'[^ ]+').mean():.0f} words a story")


def trees() -> None:
    parsed = Rows.of(corpus()["text"].head(max(TREES) + 1).to_list()).column(Parses(), "tree").to_list()
    outdomain.encode_trees(parsed[-1:])
    for rows in TREES:
        by_node = partial(tree_encoding.plain, parsed[:rows], tree_encoding.product)
        show("encode_trees", rows, partial(outdomain.encode_trees, parsed[:rows]), by_node)


def main() -> None:
    parts: dict[str, Job] = {"reading": reading, "stories": stories, "trees": trees}
    parts |= {model: partial(classifier, model) for model in SETTINGS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--keep", type=Path, help="a folder to keep the models in, and to reuse them from")
    args = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # so that orphaned processes' time counts too
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts:
            (folder := Path(args.keep or scratch, name)).mkdir(parents=True, exist_ok=True)
            with contextlib.chdir(folder):
                parts[name]()


if __name__ == "__main__":
    main()
