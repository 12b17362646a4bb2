"""Reading a corpus, beside the stock ways: tables by pandas and by polars, HTML pages by Beautiful Soup.

    POLARS_MAX_THREADS=1 python benchmarks/reading.py [ROWS]

Each way goes from the files to tidy texts with their labels. The stock ways are told the encoding, the
separator and the header, and check nothing. Times are CPU seconds.
"""

import random
import re
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

import pandas as pd
import polars as pl
from bs4 import BeautifulSoup

from outdomain.corpora.pages import paragraphs
from outdomain.home import bundle
from outdomain.tables.grid import Scan
from outdomain.tables.limits import Allowance
from outdomain.tables.reader import batches, collect, read_table
from outdomain.tables.text import read_text

EXAMPLE = pl.read_csv(bundle() / "resources" / "example" / "tickets.csv")


def best_of_three(job: Callable[[], object]) -> tuple[float, object]:
    times = []
    for _ in range(3):
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return min(times), result


def compare(title: str, ours: Callable[[], object], stock: dict[str, Callable[[], object]]) -> None:
    seconds, expected = best_of_three(ours)
    print(f"{title}\n  outdomain       {seconds:6.2f} s")
    for name, job in stock.items():
        theirs, result = best_of_three(job)
        print(f"  {name:<15} {theirs:6.2f} s  {theirs / seconds:4.1f}x ours; agrees: {result == expected}")


def table(folder: Path, rows: int) -> None:
    path = folder / "tickets.csv"
    numbered = pl.format(" {} Ticket nº {}.", "text", "index")
    EXAMPLE.sample(rows, with_replacement=True, seed=0).with_row_index().with_columns(
        text=numbered
    ).write_csv(path)

    def ours() -> object:
        read = read_table(path, expect=["text", "label"])
        return read.texts("text"), read.column("label")

    def with_pandas() -> object:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        return frame["text"].str.normalize("NFC").str.strip().tolist(), frame["label"].tolist()

    def with_polars() -> object:
        frame = pl.read_csv(path, infer_schema=False)
        return frame["text"].str.normalize("NFC").str.strip_chars().to_list(), frame["label"].to_list()

    title = f"CSV, {rows:,} rows, {path.stat().st_size >> 20} MB"
    compare(title, ours, {"pandas": with_pandas, "polars": with_polars})


def nested(folder: Path, rows: int) -> None:
    """A labelling tool's export, and the smallest nested records, which leave polars the least to do."""
    sample = EXAMPLE.sample(rows, with_replacement=True, seed=0).with_row_index("id")
    result = pl.struct(from_name=pl.lit("queue"), value=pl.struct(choices=pl.list("label")))
    annotation = pl.struct("id", result=pl.list(result), was_cancelled=False, lead_time=4.25)
    chosen = pl.col("annotations").list[0].struct["result"].list[0].struct["value"].struct["choices"].list[0]
    shapes = {
        "annotations.0.result.0.value.choices": (chosen, {"annotations": pl.list(annotation)}),
        "meta.label": (pl.col("meta").struct["label"], {"meta": pl.struct("label")}),
    }
    formats = {"jsonl": "ndjson", "json": "json", "parquet": "parquet"}
    for (label, (reach, columns)), (suffix, kind) in product(shapes.items(), formats.items()):
        path, names = folder / f"nested.{suffix}", ["data.text", label]
        getattr(sample.select("id", data=pl.struct("text"), **columns), f"write_{kind}")(path)

        def ours(path: Path = path, names: list[str] = names) -> object:
            scan = Scan(path.name, expect=names, only=names)
            table = collect(batches(path, scan), scan, Allowance())
            return [table.column(name) for name in names]

        def with_polars(path: Path = path, kind: str = kind, reach: pl.Expr = reach) -> object:
            frame = getattr(pl, f"read_{kind}")(path).select(pl.col("data").struct["text"], reach)
            return [column.to_list() for column in frame]

        compare(f"{suffix}, {rows:,} records, {label}", ours, {"polars": with_polars})


def pages(folder: Path, count: int) -> None:
    draw, paths = random.Random(0), [folder / f"{number}.html" for number in range(count)]
    texts = [text for text in EXAMPLE["text"] if len(text.split()) > 8]
    menu = "".join(f'<li class="item"><a href="/{n}"><span>Section {n}</span></a></li>' for n in range(60))
    for path in paths:
        posts = "".join(
            f'<div class="post"><p><b>Note</b> {text}</p><button>Reply</button></div>'
            for text in draw.sample(texts, 25)
        )
        head = "<head><title>Help desk</title><script>var seen = 1;</script></head>"
        path.write_text(f"<!DOCTYPE html><html>{head}<body><nav><ul>{menu}</ul></nav>{posts}</body></html>")

    def with_soup() -> object:
        found = []
        for path in paths:
            soup = BeautifulSoup(path.read_text(), "lxml")
            for node in soup(["head", "script", "style", "nav", "button"]):
                node.decompose()
            blocks = (re.sub(r"\s+", " ", node.get_text()).strip() for node in soup(["p", "li"]))
            found.append([text for text in blocks if len(text.split()) > 3 and len(text) <= 1400])
        return found

    def ours() -> object:
        return [paragraphs(read_text(path), html=True)[0] for path in paths]

    compare(f"HTML, {count:,} pages", ours, {"Beautiful Soup": with_soup})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for benchmark in (table, nested):
            benchmark(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 300_000)
        pages(Path(scratch), 300)
