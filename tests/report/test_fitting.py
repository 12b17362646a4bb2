"""A crowded report in a narrow window, on paper and in LaTeX."""

import base64
import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import polars as pl
import pytest
from corpora.synthetic import documents, sentences
from report import browser
from report.made_up import Builder, skilled
from report.test_results import written

from outdomain.corpora.settings import Split
from outdomain.report import layout
from outdomain.report.parts import Note, Section, Table

LONG = "balance_not_updated_after_"
AWKWARD = [
    "W" * 60,
    "https://example.org/" + "Aa0%" * 30,
    "word " * 60,
    "a_long_name_" * 6,
    "MMM WWW @@@ … → ± <>|~^\\ 😀 £5 naïve " * 5,
    "[1] *",
]
TABLES = [
    Table("wide", "Wide", pl.DataFrame({"Name": ["x"], **{f"Column{n}": [-1234.5 * n] for n in range(40)}})),
    Table("texts", "Texts", pl.DataFrame({f"Heading{n} of text": AWKWARD for n in range(7)}), "m" * 150),
    Table("folded", "Folded 😀", pl.DataFrame({"Concealed": ["word " * 60] * 30}), folded=True),
]
CONFIG = "\n".join(f"setting{n}: {'long' * 5 * (n % 9)}" for n in range(60))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """22 sources, 45 classes with long names, and 11 models."""
    labels = [f"{LONG}{'cheque_or_cash_deposit' * (row % 2)}_{row % 45}" for row in range(1350)]
    groups = [f"2013_a_source_with_a_long_name_{row % 22}" for row in range(1350)]
    builder = Builder(tmp_path_factory.mktemp("crowded") / "results")
    builder.task("t", documents(sentences(1350, length=30), labels, groups), Split(test_share=0.3))
    for model in range(11):
        builder.model("t", f"boe_retrained_kermit_{model}", skilled(0.8))
    return written(builder, [Section("More", [*TABLES, Note(CONFIG, "code")])])


@pytest.fixture(scope="module")
def tab(results, tmp_path_factory):
    if not browser.CHROMIUM:
        pytest.skip("Chromium is not installed")
    with browser.open_tab(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def show(tab, page, width, media="screen"):
    tab.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
    tab.call("Emulation.setEmulatedMedia", media=media)
    tab.open(page)


def each(tab, selector, expression):
    return tab.evaluate(f"[...document.querySelectorAll('{selector}')].map(it => {expression})")


def is_wider_than_its_window(tab):
    return tab.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_on_paper_every_column_has_its_heading(tab, results, tmp_path):
    show(tab, results / "report.html", 718, "print")  # A4, less the margins
    assert not is_wider_than_its_window(tab)
    printed = tab.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"]
    (tmp_path / "report.pdf").write_bytes(base64.b64decode(printed))
    command = ["pdftotext", "-raw", tmp_path / "report.pdf", "-"]
    paper = "".join(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())

    rows = Counter("".join(row.split()) for row in each(tab, "thead tr", "it.textContent"))
    assert {row: min(count, paper.count(row)) for row, count in rows.items()} == rows
    for path in results.glob("tables/*.csv"):
        for heading in pl.read_csv(path, n_rows=0).columns:
            assert any("".join(heading.split()) in row for row in rows)
    assert "setting59:" + "long" * 25 in paper


@pytest.mark.parametrize("width", [400, 960, 1300])
def test_what_does_not_fit_the_window_says_so(tab, results, width):
    show(tab, results / "report.html", width)
    each(tab, "details", "it.open = true")
    assert not is_wider_than_its_window(tab)
    scrolls = each(tab, ".scroll", "it.scrollWidth > it.clientWidth + 1")
    assert each(tab, ".hint", "it.offsetHeight > 10") == scrolls
    assert any(scrolls) == (width == 400) or width == 960
    # Letters of 7.5 points, the smallest in any figure, are 10 pixels high at full size.
    assert min(each(tab, "img", "it.width / it.naturalWidth")) > 0.75
    assert each(tab, "img[alt^=Confusions]", "it.width / it.naturalWidth > 0.9") == [True]

    sections = {f"#{name}" for name in each(tab, "section", "it.id")}
    assert sections <= set(each(tab, "nav a", "it.checkVisibility() && it.hash"))
    assert each(tab, ".back", "it.checkVisibility()") == [width < 1300]


def test_a_narrow_window_shows_every_cell_of_the_errors(tab, results):
    show(tab, results / "report.html", 400)
    edges = each(tab, "td[data-heading=Predicted]", "it.getBoundingClientRect().right")
    assert len(edges) == 10 and 0 < max(edges) <= 400


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("size", ["10pt", "11pt", "12pt"])
def test_in_a_plain_article_no_latex_table_is_overfull(results, tmp_path, size):
    def faults(body):
        (tmp_path / "paper.tex").write_text(
            rf"\documentclass[{size}]{{article}}\begin{{document}}{body}\end{{document}}", encoding="utf-8"
        )
        command = ["pdflatex", "-draftmode", "-interaction=batchmode", "-no-shell-escape", "paper.tex"]
        subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        log = (tmp_path / "paper.log").read_text(errors="replace")
        return re.findall(r"^(?:Overfull|!|LaTeX Warning: Float too large).*", log, re.MULTILINE)

    tables = [path.read_text("utf-8") for path in results.glob("tables/*.tex")]
    assert len(tables) > 15
    assert faults("\\clearpage\n".join(tables)) == []
    assert faults(r"\begin{tabular}{p{2em}}" + "W" * 9 + r"\end{tabular}")  # the log does show such a cell


def test_each_part_of_a_wide_table_names_its_rows():
    cells = [[measure, system, *["-123.456"] * 7] for measure in ("words", "quality") for system in "ab"]
    parts = layout.fitted(["n"] * 9, cells, [False] * 2 + [True] * 7, 30, 0.7)
    assert [[column.at for column in part] for part in parts] == [[0, 1, 2, 3, 4, 5], [0, 1, 6, 7, 8]]


def test_any_table_is_fitted_with_every_column_once_and_no_number_wrapped():
    random = np.random.default_rng(0)
    for _ in range(50):
        numeric = random.random(count := random.integers(1, 30)) < 0.6
        headings = ["word " * random.integers(1, 6) for _ in numeric]
        cells = [["1" * random.integers(1, 12 if number else 200) for number in numeric] for _ in range(3)]
        cells = [[f"{number}{row[0]}", *row[1:]] for number, row in enumerate(cells)]
        parts = layout.fitted(headings, cells, numeric, 38, 0.7)
        assert [column.at for part in parts for column in part[1:]] == list(range(1, count))
        for part in parts:
            assert part[0].at == 0 and sum(column.width + 0.7 for column in part) <= 38
            assert all(column.width >= column.natural for column in part if column.numeric)
