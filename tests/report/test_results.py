import base64
import csv
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import polars as pl
import pytest
from corpora.synthetic import corpus, documents, sentences
from report import browser
from report.made_up import Builder, constant, skilled
from selectolax.lexbor import LexborHTMLParser

from outdomain.classifiers.evaluation.exports import write_tables
from outdomain.corpora.settings import Split
from outdomain.pipeline.report import write_page
from outdomain.report import page as html_page
from outdomain.report.exports import write_table
from outdomain.report.parts import Figure, Note, Section, Table
from outdomain.report.settings import Report
from outdomain.tables import parquet

MARKUP = '<img src="missing.png" onerror="document.title=1"><script>document.title=2</script>'
LABELS = ["<b>$x^$ & 50%|_\x1b", "=1+1"]


def written(builder, stories=(), **settings):
    provenance = {
        "config": {"data": "https://me:secret@example.org/a.csv?key=secret"},
        "versions": {"polars": "2"},
    }
    study, folder = builder.study(), builder.folder
    write_tables(folder / "metrics.parquet", study)
    write_page(folder / "report.html", study, list(stories), Report(**settings), provenance, folder)
    return builder.folder


def summary(folder):
    return " ".join((folder / "summary.txt").read_text(encoding="utf-8").split())


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def full_study(folder):
    texts = [f"{MARKUP} zebra {text}" for text in sentences(300, length=20)]
    docs = documents(texts + texts[:30], LABELS * 150 + LABELS[::-1] * 15)
    builder = Builder(folder).task(
        "home", docs, Split(kind="shuffled"), {"home": {"good": 0.5, "bert": 0.6}}, True
    )
    builder.task("away", corpus(100, LABELS, seed=5), Split())
    for test in ("home", "away"):
        card = {
            "telling": {LABELS[0]: [(f"zebra {MARKUP}", 1.0)]},
            "notes": {"truncated": 7, "failed_parses": 3},
        }
        builder.model(
            "home", "good", skilled(0.9), (0, 1), test, method="vectors from en_core_web_lg", **card
        )
        builder.model("home", "stuck", constant, (0, 1), test).model("home", "majority", constant, test=test)
    return builder.model("away", "good", skilled(0.9))


STORIES = [
    Section(
        "Stories",
        [
            Table("tales", "Tales", pl.DataFrame({"Story": [f"zebra {MARKUP}"]}), quotes=True),
            Figure("tales", "Words", lambda canvas: canvas.subplots().bar(["zebra"], [1]), quotes=True),
            Note("Two collections."),
        ],
        [Note("Authored stories score higher."), Note("The best begins with a zebra.", quotes=True)],
    )
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return written(full_study(tmp_path_factory.mktemp("full") / "results"), STORIES)


def test_the_terminal_shows_the_table_the_methods_and_the_verdicts(results):
    said = summary(results)
    accuracy = parquet.read(results / "metrics.parquet").filter(test="home", model="good", metric="accuracy")[
        "value"
    ]
    assert f"good {100 * accuracy.mean():.1f} ±{100 * accuracy.std():.1f} *" in said
    assert re.search(r"majority \d\d\.\d – \d\d\.\d Mean", said)  # one run: no spread
    for expected in (
        "good: vectors from en_core_web_lg",
        f"good leads with {accuracy.mean():.1%} accuracy",
        "Not shown to beat the majority class (50.0%): stuck.",
        "can detect a gap of about",
        "results/models/home/good/seed-",
        "have a twin in training. Without them good has",
        "30 texts have more than one label",
        "Authored stories score higher.",
    ):
        assert expected in said
    assert "\x1b" not in said


def test_a_collapsed_model_is_flagged_wherever_its_mean_is_shown(results):
    assert "Collapsed, giving one answer to all or nearly all rows: stuck (2 of 2 runs)." in summary(results)
    seen = 0
    for path in (results / "tables").glob("*.csv"):
        for row in table(results, path.stem):
            if row.get("Model", "").startswith("stuck") and path.stem not in ("methods", "provenance-models"):
                assert re.search("collapsed|†", " ".join(row.values())), path.name
                seen += 1
    assert seen > 10
    for name in ("home-intervals", "home-cost"):
        assert "stuck (collapsed in 2 of 2 runs)" in (results / "figures" / f"{name}.svg").read_text("utf-8")
    assert (
        parquet.read(results / "metrics.parquet").filter(metric="collapsed", value=1)["model"].unique().item()
        == "stuck"
    )


def test_the_page_has_every_part_and_each_is_also_a_file(results):
    page = LexborHTMLParser((results / "report.html").read_text("utf-8"))
    shown = page.body.text()
    for expected in (
        "Transfer",
        "optimism gap",
        "top features",
        "confident errors",
        "Accuracy against cost",
    ):
        assert expected in shown
    assert "good (7 in training, 0 of 66 in the test set)" in shown
    assert "could not be parsed for good (3)" in shown
    assert "example.org/a.csv" in shown
    assert "secret" not in shown
    linked = {results / unquote(link.attributes["href"]) for link in page.css(".files a")}
    assert linked == {*results.glob("tables/*"), *results.glob("figures/*")}
    for image in page.css("img"):
        ElementTree.fromstring(base64.b64decode(image.attributes["src"].partition(",")[2]))

    good, bert = table(results, "home-paper")
    assert (good["Paper"], good["The paper's is"], bert["Our method"]) == ("50.0", "below", "not in this run")
    board = table(results, "home-to-away-leaderboard")[0]
    assert table(results, "transfer")[0]["→ away"] == board["Accuracy"]


def test_labels_stay_text_in_exported_tables(results):
    assert {row["Class"] for row in table(results, "home-balance")} == {LABELS[0], "'=1+1"}
    assert r"| \<b\>\$x^\$ \& 50%\|\_" in (results / "tables" / "home-balance.md").read_text("utf-8")
    escaped = r"\textless{}b\textgreater{}\$x\textasciicircum{}\$ \& 50\%\textbar{}\_"
    assert escaped in (results / "tables" / "home-balance.tex").read_text("utf-8")


@pytest.mark.skipif(not browser.CHROMIUM, reason="Chromium is not installed")
def test_in_a_browser_the_page_fetches_nothing_logs_nothing_and_shows_markup_as_text(results, tmp_path):
    with browser.open_tab(tmp_path / "profile") as tab:
        (tmp_path / "control.html").write_text(MARKUP)
        tab.open(tmp_path / "control.html")
        assert len(tab.requests) > 1 and tab.console  # the probes do notice a page that misbehaves

        tab.open(results / "report.html")
        tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        shown = tab.evaluate("document.body.innerText")
        assert MARKUP in shown
        assert "<b>$x^$ & 50%" in shown
        assert tab.evaluate("document.title") == "outdomain report"
        assert tab.evaluate("document.querySelectorAll('script, b').length") == 0
        assert tab.evaluate(
            "document.images.length > 5 && [...document.images].every(image => image.naturalWidth)"
        )
        assert tab.evaluate(
            "[...document.links].every(link => !link.hash || document.querySelector(link.hash))"
        )
        assert tab.requests == [(results / "report.html").as_uri()]
        assert tab.console == []


def test_a_setting_leaves_out_all_corpus_text(results, tmp_path):
    def quoting(folder):
        paths = [*folder.glob("*.*"), *folder.glob("tables/*"), *folder.glob("figures/*.svg")]
        return [path.name for path in paths if b"zebra" in path.read_bytes()]

    assert {"report.html", "home-errors.csv", "home-conflicts.md", "tales.svg", "summary.txt"} <= set(
        quoting(results)
    )
    assert quoting(written(full_study(tmp_path), STORIES, text=False)) == []


def test_what_is_missing_is_marked_and_what_is_removed_is_gone(tmp_path):
    builder = Builder(tmp_path).task("kept", corpus(100), Split()).task("broken", corpus(100), Split())
    builder.model("kept", "whole", skilled(0.9)).model("kept", "partial", skilled(0.9), (0, 1))
    builder.model("kept", "failed", skilled(0.9)).model("broken", "whole", skilled(0.9))
    for path in (*(run.predictions for run in builder.runs[2:]), *(tmp_path / "work" / "broken").iterdir()):
        path.unlink()
    said = summary(written(builder))
    assert "has not run: failed and partial (1 of 2 runs)." in said
    assert "failed missing" in said
    assert "'broken' could not be read or split" in said
    assert [row["Standing"] for row in table(tmp_path, "kept-leaderboard")][-1] == "missing"
    assert set(parquet.read(tmp_path / "metrics.parquet")["model"]) == {"whole", "partial"}


def test_names_that_would_share_a_file_do_not(tmp_path):
    blocks = [Table(name, name, pl.DataFrame({"n": [1]})) for name in ("a b", "a-b", "A-B", "../a b")]
    html_page.render("Report", [Section("Tables", blocks)], tmp_path)
    assert len({path.name.lower() for path in tmp_path.glob("tables/*.csv")}) == 4


def test_many_classes_and_a_test_set_that_wholly_leaks(tmp_path):
    labels = [f"class {row % 90}" for row in range(900)]
    docs = documents([f"pump {row} leaks" for row in range(900)], labels)
    folder = written(Builder(tmp_path).task("t", docs, Split(kind="shuffled")).model("t", "m", skilled(0.7)))
    assert "Every test row has a twin in training" in summary(folder)
    assert "(95% interval 0.0 to 100.0)" in summary(folder)
    assert (folder / "figures" / "t-confusion.svg").read_text("utf-8").count(">class ") == 40


def test_one_collapsed_seed_on_a_tiny_test_set_with_a_megabyte_text(tmp_path):
    texts = [*sentences(14), sentences(1, seed=1, length=200_000)[0]]
    docs = documents(texts, "ab" * 5 + "aaabb", parts=["train"] * 10 + ["test"] * 5)
    builder = Builder(tmp_path).task("t", docs, Split(kind="given"), optimism=True)
    folder = written(builder.model("t", "m", skilled(1), [0]).model("t", "m", constant, [1]))
    figures = dict(parquet.read(folder / "metrics.parquet").filter(seed=1).select("metric", "value").rows())
    assert (figures["accuracy"], figures["macro_f1"], figures["collapsed"]) == (0.6, 0.375, 1)
    assert "m (collapsed in 1 of 2 runs) has 80.0% accuracy" in summary(folder)
    assert "80.0 ±28.3 †" in summary(folder)
    assert (folder / "report.html").stat().st_size < 500_000


def test_word_vectors_that_miss_the_text_are_named(tmp_path):
    builder = Builder(tmp_path / "results").task("home", corpus(100), Split())
    for name, share in (("blind", 0.2), ("sighted", 0.9)):
        builder.model("home", name, skilled(0.9), notes={"known_words": share})
    assert "cover little of the text for blind (20%). If" in summary(written(builder))


def test_a_long_latex_table_is_no_float_and_keeps_every_row(tmp_path):
    write_table(Table("t", "Long", pl.DataFrame({"n": range(100)})), tmp_path, "t")
    latex = (tmp_path / "t.tex").read_text()
    assert re.findall(r"^(\d+) \\\\$", latex, re.MULTILINE) == [str(n) for n in range(100)]
    assert (latex.count(r"\begin{tabular}"), latex.count(r"\begin{table}")) == (3, 0)
