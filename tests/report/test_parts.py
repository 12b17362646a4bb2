"""What the shared parts do for any study: labels, directions, code, intervals, terms and verdicts."""

import re

import numpy as np
import polars as pl
from selectolax.lexbor import LexborHTMLParser

from outdomain.report import page, text
from outdomain.report.exports import write_figure, write_table
from outdomain.report.labels import shortened
from outdomain.report.parts import COUNT, Figure, Note, Section, Table
from outdomain.report.settings import DETAILS

ARABIC = ["رياضة", "اقتصاد محلي", "سياسة"]


def rendered(folder, *sections):
    return LexborHTMLParser(page.render("Report", sections, folder))


def texts(tree, selector):
    return [node.text() for node in tree.css(selector)]


def test_names_that_begin_alike_are_cut_where_they_differ():
    names = ["balance_not_updated_after_bank_transfer", "balance_not_updated_after_cheque_or_cash", "card"]
    assert shortened(names, 24) == ["balance_…bank_transfer", "balance_…cheque_or_cash", "card"]


def test_no_two_labels_are_ever_alike():
    random = np.random.default_rng(0)
    for _ in range(200):
        pieces = ["a" * 15, "b", " ", "_", "…"]
        names = sorted({"".join(random.choice(pieces, random.integers(1, 7))) for _ in range(12)})
        labels = shortened(names, 20)
        assert len(set(labels)) == len(names) and max(map(len, labels)) <= 24


def test_the_ticks_of_a_narrow_panel_do_not_touch(tmp_path):
    def draw(canvas):
        axes = canvas.subplots()
        axes.set(xlim=(3.58, 3.79), yticks=[])
        axes.locator_params(axis="x", nbins=8)

    svg = write_figure(Figure("f", "Narrow", draw, size=(1.3, 1)), tmp_path, "f")
    places = [float(x) for x in re.findall(r'<text [^>]* x="([\d.]+)"[^>]*>3\.\d+<', svg)]
    assert len(places) > 1 and np.diff(places).min() > 25  # "3.65" is 20 points wide


def test_each_piece_of_a_users_text_keeps_its_direction(tmp_path):
    warning = Note("Too small: " + ", ".join(f"'{label}' (3)" for label in ARABIC), "warning")
    features = Table("t", "Features", pl.DataFrame({"Features": [[ARABIC[0], "12", "goal", ARABIC[2]]]}))
    section = Section("t", [features], findings=[warning])
    tree = rendered(tmp_path, section)
    assert texts(tree, ".warning bdi") == ARABIC
    assert texts(tree, "td bdi") == [ARABIC[0], ARABIC[2]]
    assert f"'\u2068{ARABIC[0]}\u2069' (3)" in text.summary([section], None)
    assert shortened([ARABIC[0], "goal"], 20) == [f"\u2068{ARABIC[0]}\u2069", "goal"]


def test_backticks_are_code_but_not_in_a_users_text(tmp_path):
    table = Table("t", "Of `site`", pl.DataFrame({"Text": ["run `ls`"]}), "Set `top_k`.")
    tree = rendered(tmp_path, Section("t", [Note("A model's `group` is not 'a `b` c'."), table]))
    assert texts(tree, "main code") == ["group", "site", "top_k"]
    assert texts(tree, "td") == ["run `ls`"]
    assert "Set `top_k`." in (tmp_path / "tables" / "t.md").read_text()
    assert r"Of \texttt{site}" in (tmp_path / "tables" / "t.tex").read_text()


def test_counts_are_whole_and_an_interval_is_numbers_in_a_csv(tmp_path):
    gaps = [{"value": -0.05, "low": -0.161, "high": 0.037}, {"value": 0.2, "low": None, "high": None}]
    rows = pl.DataFrame({"Rows": [4.0, 2.5], "Gap": gaps}).with_columns(
        Interval=pl.struct(pl.col("Gap").struct.field("low", "high"))
    )
    table = Table("t", "Gaps", rows, formats={"Rows": COUNT})
    assert table.cells() == [["4", "-0.05 (-0.16 to 0.04)", "-0.16 to 0.04"], ["2.5", "0.20", "–"]]
    write_table(table, tmp_path, "t")
    assert (tmp_path / "t.csv").read_text().splitlines()[:2] == [
        "Rows,Gap,Gap: low,Gap: high,Interval: low,Interval: high",
        "4.0,-0.05,-0.161,0.037,-0.161,0.037",
    ]


def test_a_term_is_explained_once_where_it_can_first_be_seen(tmp_path):
    hidden = Table("t", "By fold", pl.DataFrame({"n": [1]}), folded=True)
    notes = [Note("It unfolds in `fold`."), hidden, Note("Over 5 folds."), Note("One fold.")]
    tree = rendered(tmp_path, Section("t", notes, terms={"fold": "a round.", "twin": "a copy."}))
    body = " ".join(tree.css_first("#section-1").text().split())
    assert body.count("Fold: a round.") == 2
    assert body.endswith("Over 5 folds. Fold: a round. One fold.")
    assert texts(tree, "#terms dt") == ["Fold:"]


def task(name):
    warnings = [Note(f"Fault {number}.", "warning") for number in range(3)]
    command = "outdomain check '" + "my results/" * 12 + "' FILE"
    verdict = [Note("Fault 0.", "warning", label="Doubt"), Note("Type:", label="Next", command=command)]
    onward = Section("Tested elsewhere", findings=warnings[2:])
    return Section(name, [onward], verdict, warnings[:2], gist="tfidf, 90%")


def test_the_terminal_counts_the_warnings_that_stand_below_and_never_breaks_a_command():
    head, _, details = text.summary([task("t")], None).partition(DETAILS)
    assert head == text.brief([task("t")])
    assert head.startswith("t (2 more warnings in the report)\n  Doubt  Fault 0.\n")
    assert task("t").verdicts[1].command in head
    assert all(f"Fault {number}." in details for number in range(3))


def test_many_verdicts_are_folded_to_a_line_each(tmp_path):
    few, many = (rendered(tmp_path, *(task(f"t{n}") for n in range(count))) for count in (2, 20))
    assert (len(few.css(".verdict[open]")), len(many.css(".verdict[open]"))) == (2, 0)
    assert texts(many, ".verdict summary") == [f"t{n} tfidf, 90% (3 warnings)" for n in range(20)]


def test_the_fragment_has_the_verdict_and_styles_nothing_else():
    tree = LexborHTMLParser(page.fragment([task("<i>t")]))
    assert texts(tree, "h2") == ["<i>t"] and "Fault 2." in tree.css_first(".verdict details").text()
    rules = [line for line in tree.css_first("style").text().splitlines() if "{" in line]
    assert all(
        name.strip().startswith(".outdomain ") for rule in rules for name in rule.split("{")[0].split(",")
    )
