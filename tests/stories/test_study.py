"""The story rules, run on a tiny model."""

import csv
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from stories.chat_server import ChatServer
from workflow.project import Project

from outdomain import score_stories
from outdomain.home import bundle, cache

pytestmark = pytest.mark.slow

EXAMPLE = bundle() / "resources" / "example" / "stories"
RATINGS = [4, 2, 5, 3, 1, 4]
KEY = "sk-test-0123456789abcdefXYZ"


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_gpt2, minilm):
    folder = tmp_path_factory.mktemp("study")
    rows = list(csv.DictReader((EXAMPLE / "careful.csv").read_text().splitlines()))
    rated = pl.DataFrame(rows).with_columns(score=pl.Series(RATINGS), genre=pl.Series(["<b>$a$", "_b"] * 3))
    pl.concat([rated, rated, rated.head(1).with_columns(story=pl.lit(""))]).write_csv(folder / "rated.csv")
    collections = {
        "rated": {"data": "rated.csv", "ratings": "score"},
        "careless": str(EXAMPLE / "careless.csv"),
        "new": {"generate": {"model": str(tiny_gpt2), "prompts": "A hen.", "max_tokens": 10}},
    }
    settings = {"authored": str(EXAMPLE / "tales"), "collections": collections, "reference": "rated"}
    settings |= {"language_model": str(tiny_gpt2), "encoder": minilm.name, "tuning": {"epochs": 1}}
    settings["published"] = {"careless/Fantasy": {"transfer": 0.18}}
    run(folder, settings)
    return folder, settings


def project(folder, settings):
    return Project(folder, {"seeds": [0], "threads": 1, "stories": settings})


def run(folder, settings):
    return project(folder, settings).run()


def table(folder, name):
    return pl.read_parquet(folder / "results" / "stories" / f"{name}.parquet")


def test_a_run_and_score_stories_give_the_same_measures(study, minilm):
    folder, _ = study
    source = pl.read_csv(folder / "rated.csv")
    model = folder / "results" / "stories" / "models" / "kl" / "seed-0"
    alone = score_stories(source["story"], source["prompt"], tuned=model, encoder=minilm.name)
    scores = table(folder, "scores")
    assert scores.columns[:3] == ["collection", "id", "quality"]
    assert scores["collection"].unique_counts().to_list() == [8, 6, 5, 13]
    assert_frame_equal(
        scores.filter(collection="rated").drop("collection", "id", "group", "rating_score"),
        alone,
        abs_tol=1e-5,
    )


def test_statistics_count_a_repeated_story_once(study):
    folder, _ = study
    scores = table(folder, "scores")
    rated, careless = (scores.filter(collection=name)["quality"][:6] for name in ("rated", "careless"))
    gap = table(folder, "comparisons").filter(
        pl.col("group").is_null(), collection="careless", against="rated"
    )
    expected = stats.ttest_rel(careless, rated).confidence_interval()
    assert gap.filter(measure="quality")["pairs", "low", "high"].row(0) == pytest.approx((6, *expected))
    agreement = table(folder, "correlations")
    expected = (6, stats.pearsonr(rated, RATINGS).statistic)
    assert agreement.filter(measure="quality")["n", "pearson"].row(0) == pytest.approx(expected)
    assert "words" in agreement["measure"]


def test_the_report_shows_the_rate_with_its_controls(study):
    results = study[0] / "results"
    (path,) = results.glob("tables/stories-transfer.csv")
    assert {"Mean", "Shuffled", "Constant", "Untuned", "Held-out authored"} <= set(pl.read_csv(path).columns)
    (paper,) = pl.read_csv(results / "tables" / "stories-published.csv").rows(named=True)
    assert paper["Paper"] == 0.18
    assert paper["Shuffled"] is not None
    figures = {path.stem for path in results.glob("figures/*")}
    assert {"stories-relevance", "stories-losses", "stories-densities"} <= figures
    assert "<b>$a$" not in (results / "report.html").read_text()


def test_one_table_is_compared_by_system_and_judged_and_the_key_is_written_nowhere(study, tmp_path):
    folder = shutil.copytree(study[0], tmp_path / "copy")
    sides = {"careful": RATINGS, "careless": [1, None, 2, 1, 1, 2]}
    pl.concat(
        pl.read_csv(EXAMPLE / f"{name}.csv").with_columns(system=pl.lit(name), rating=pl.Series(ratings))
        for name, ratings in sides.items()
    ).write_csv(folder / "both.csv")
    with ChatServer(lambda question, _: str(1 + len(question) % 5)) as mock:
        judge = {"server": mock.url, "model": "mock", "key_variable": "JUDGE_KEY"}
        changes = {"collections": {"both": "both.csv"}, "reference": "both/careless", "judge": judge}
        judged = project(folder, study[1] | changes)
        judged.environment |= {"JUDGE_KEY": KEY, "OPENAI_LOG": "debug"}
        output = judged.run()
    assert all(KEY in request["headers"] for request in mock.requests) and judged.pending() == []
    files = [path for root in (folder, cache() / "judge") for path in root.rglob("*") if path.is_file()]
    assert KEY not in output and not [path for path in files if KEY.encode() in path.read_bytes()]
    assert "by people's ratings (3.17), then 'careless'" in " ".join(output.split())
    scores = table(folder, "scores").filter(collection="both")
    assert scores["system"].unique_counts().to_list() == [6, 6] and scores["judge"].is_between(1, 5).all()
    gap = table(folder, "comparisons").filter(
        pl.col("group").is_null(), measure="judge", collection="careful"
    )
    assert gap.filter(against="careless")["pairs"].to_list() == [6]
    assert set(table(folder, "controls")["collection"]) == {"authored", *sides}


def test_an_edit_reruns_only_what_it_can_change(study):
    folder, settings = study

    def pending(**changes):
        jobs = project(folder, settings | changes).pending()
        return [job for job in jobs if job.split()[0] not in ("report", "evaluate_stories", "fetch")]

    assert pending(reference="careless", tuning={"epochs": 1, "r3f_weight": 2}) == []
    assert pending(collections=settings["collections"] | {"more": str(EXAMPLE / "careful.csv")}) == [
        "answer_tuples more/kl/seed-0",
        "answer_tuples more/untuned",
        "extract_tuples more",
        "measure_stories more",
        "parse_stories more",
        "read_stories more",
    ]
    for changes, loss, seed in [({"seeds": [0, 1]}, "kl", 1), ({"losses": ["js", "kl"]}, "js", 0)]:
        answers = [
            f"answer_tuples {name}/{loss}/seed-{seed}" for name in ("authored", "careless", "new", "rated")
        ]
        assert pending(**changes) == [*answers, f"tune_stories {loss}/{seed}"]
    assert not any(about.startswith(("tune", "parse")) for about in pending(encoder="another/encoder"))


def test_after_a_failure_the_report_marks_what_is_missing(study, tmp_path):
    folder = shutil.copytree(study[0], tmp_path / "copy")
    (folder / "unreadable.csv").write_text("a,b\n1,2\n")
    broken = project(
        folder, study[1] | {"collections": study[1]["collections"] | {"careless": "unreadable.csv"}}
    )
    assert "Error: read_stories careless" in broken.run(fails=True)
    assert "the collection careless" in " ".join((folder / "results" / "summary.txt").read_text().split())
    assert set(table(folder, "scores")["collection"]) == {"authored", "new", "rated"}


@pytest.mark.parametrize("authored", [True, False])
def test_collections_with_next_to_nothing_in_them_still_get_a_report(study, tmp_path, authored):
    folder = shutil.copytree(study[0], tmp_path / "copy")
    tables = {"blank": "1,,,2\n", "lone": "1,The hen ate corn.,Hens,3\n", "russian": "1,Жили дед и баба.,,\n"}
    for name, rows in tables.items():
        (folder / f"{name}.csv").write_text(f"id,story,prompt,score\n{rows}", encoding="utf-8")
    collections = {name: {"data": f"{name}.csv", "ratings": "score"} for name in tables}
    changes = {"collections": collections, "reference": "blank"} | ({} if authored else {"authored": None})
    run(folder, study[1] | changes)
    scores = table(folder, "scores").tail(3)
    assert scores["quality"].is_null().to_list() == [True, False, True]
    assert scores["notes"].null_count() == 0
    assert ("transfer" in scores.columns) == authored
    assert "Measures that are missing" in (folder / "results" / "report.html").read_text()
