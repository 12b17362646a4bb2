"""One table with several systems, its ratings, and what `outdomain score` says of it."""

import sys

import polars as pl
import pytest
from stories.chat_server import ChatServer

from outdomain.cli.init import write_config
from outdomain.cli.score import score_file
from outdomain.config import load_config
from outdomain.errors import OutdomainError
from outdomain.stories.collection import prepare, read_collection
from outdomain.stories.evaluation.columns import distinct, gather
from outdomain.stories.propose import propose
from outdomain.stories.settings import Collection, Stories
from outdomain.tables.settings import Reading

TABLE = (
    "id,System,story,rating\n1,Big,One.,4\n1,small,Two.,\n2,big ,Three.,5\n2,small,Four.,1\n3,Big,One.,2\n"
)


@pytest.fixture
def stories(save):
    return lambda table=TABLE, **settings: prepare(read_collection(Collection(data=save(table), **settings)))


def test_each_system_is_a_collection_and_a_repeated_story_has_its_raters_mean(stories):
    rows = distinct(gather({"mine": stories(id="id")}))
    assert rows["collection", "id", "rating_rating"].rows() == [
        ("Big", "1", 3),
        ("small", "1", None),
        ("Big", "2", 5),
        ("small", "2", 1),
    ]


def test_a_system_whose_name_is_taken_keeps_its_tables_name(stories):
    rows = gather({"mine": stories(), "Big": stories(system=False), "authored": stories()})
    assert rows["collection"].unique(maintain_order=True).to_list() == [
        "mine/Big",
        "mine/small",
        "Big",
        "authored",
    ]


@pytest.mark.parametrize("settings", [{"system": False}, {"group": "system"}, {"where": {"system": "big"}}])
def test_a_table_can_be_kept_whole(stories, settings):
    assert set(gather({"mine": stories(**settings)})["collection"]) == {"mine"}


def test_a_chat_logs_instructions_and_a_rating_by_age_are_not_taken_up(stories):
    table = f"system,story,rating\n{'Be kind. ' * 20},One.,PG\nBe brief.,Two.,12A\n"
    assert stories(table)["system", "ratings"].rows() == [(None, [])] * 2
    assert stories(ratings=[])["ratings"].to_list() == [[]] * 5
    with pytest.raises(OutdomainError, match="does not seem to name systems"):
        stories(table, system="system")


def test_the_reference_may_be_a_system(save):
    data = save(TABLE)
    with pytest.raises(ValueError, match="write collection/system"):
        Stories(collections={"mine": data}, reference="Big")
    assert Stories(collections={"mine": data, "more": data}, reference="mine/Big").baseline == "mine/Big"


def test_init_writes_a_config_for_stories_unless_a_label_is_named(save, tmp_path):
    rows = [f"{'ab'[n % 2]},The hen laid {n} eggs that day." for n in range(40)]
    table, config = save("\n".join(["system,story", *rows])), tmp_path / "config.yaml"
    write_config(table, None, config, False, {})
    assert load_config(config).stories.collections["mine"].data == table
    write_config(table, None, config, True, {"label": "system"})
    assert load_config(config).stories is None


SHEET = "Prompt #,Writing Prompt,Model,Output,My Score (1-5)\n" + "".join(
    f"{n // 2},Write of hen {n // 2}.,{'ab'[n % 2]},The hen laid {n} eggs that day.,{n % 5 or ''}\n"
    for n in range(12)
)


def test_init_proposes_the_columns_of_a_spreadsheet_but_leaves_a_score_to_the_user(save, tmp_path):
    write_config(save(SHEET), None, config := tmp_path / "config.yaml", False, {})
    mine = load_config(config).stories.collections["mine"]
    assert (mine.system, mine.prompt, mine.ratings) == ("Model", "Writing Prompt", None)
    assert read_collection(mine)["text"][0] == "The hen laid 0 eggs that day."
    config.write_text(config.read_text().replace("# ratings", "ratings"))
    assert load_config(config).stories.collections["mine"].ratings == ("My Score (1-5)",)


def test_init_classifies_a_chat_log_with_classes_unless_its_system_is_named(save, tmp_path):
    table, config = save(SHEET.replace("Prompt #", "category")), tmp_path / "config.yaml"
    assert not propose(table, Reading(), {}).are_stories
    write_config(table, None, config, False, {"system": "Model", "ratings": ["5"]})
    stories = read_collection(load_config(config).stories.collections["mine"])
    assert stories["ratings"][1] == [{"name": "My Score (1-5)", "value": 1}]
    with pytest.raises(OutdomainError, match="`--label` is for a classifier"):
        write_config(table, None, config, True, {"system": "Model", "label": ["category"]})


def test_score_points_out_columns_that_it_was_not_given_before_it_loads_a_model(
    save, tmp_path, monkeypatch, capsys
):
    monkeypatch.setitem(sys.modules, "outdomain.stories.score", None)
    with pytest.raises(ImportError):
        score_file(save(SHEET), tmp_path / "out.csv", {"prompt": "2"}, {}, {})
    said = capsys.readouterr().err
    assert (
        "add --system Model" in said and "add --ratings 'My Score (1-5)'" in said and "--prompt" not in said
    )


def test_a_column_for_each_system_reads_as_a_row_for_each_story_does(stories):
    wide = "prompt,Big,its stars,small,stars\nHen?,One.,4,Two.,\nFox?,Three.,5,Four.,1\n"
    long = "id,prompt,system,story,rating\n1,Hen?,Big,One.,4\n1,Hen?,small,Two.,\n"
    long += "2,Fox?,Big,Three.,5\n2,Fox?,small,Four.,1\n"
    assert stories(wide, system=["big", "4"], ratings=["its stars", "stars"]).equals(stories(long))
    with pytest.raises(OutdomainError, match="If each generator has a column"):
        stories(wide)
    with pytest.raises(ValueError, match="`ratings` for each `system`"):
        stories(wide, system=["Big", "small"], ratings="stars")
    with pytest.raises(ValueError, match="leave out `text`"):
        stories(wide, system=["Big", "small"], text="Big")


def test_columns_given_by_number_do_not_turn_the_header_into_a_story(stories):
    rows = "Write of a hen.,The hen laid an egg.,It was a hen.\n"
    rows += "Write of a fox.,The fox ran far away.,It was a fox.\n"
    assert stories(f"Task,Big,small\n{rows}", system=["2", "3"])["system"].to_list() == ["Big", "small"] * 2
    assert len(stories(f"Task,Big,small\n{rows}", text="2")) == len(stories(rows, text="2")) == 2


def test_a_judge_that_cannot_be_downloaded_may_have_been_meant_for_a_server(save, tmp_path, monkeypatch):
    def absent(checkpoint):
        raise OutdomainError("Cannot get it.")

    monkeypatch.setattr("outdomain.stories.judge.local.fetch", absent)
    with pytest.raises(OutdomainError, match=r"Cannot get it\. .* `--server`"):
        score_file(save(TABLE), tmp_path / "out.csv", {}, {}, {"model": "gpt-4o"})


def test_score_names_a_judges_settings_as_options(save, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTDOMAIN_CACHE", str(tmp_path))
    with ChatServer(lambda *_: (401, {})) as mock, pytest.raises(OutdomainError, match="`--key-variable`"):
        score_file(save(TABLE), tmp_path / "out.csv", {}, {}, {"model": "m", "server": mock.url})


@pytest.mark.parametrize("name", ["mine.csv", "authored.csv"])
def test_score_prints_the_comparison_and_keeps_the_ratings(save, tmp_path, monkeypatch, capsys, name):
    def by_length(texts, prompts):
        words = [len(text.split()) for text in texts]
        return pl.DataFrame(
            {"quality": [1 / count for count in words], "words": words, "notes": None, "weakness": ""}
        )

    monkeypatch.setitem(sys.modules, "outdomain.stories.score", type(sys)("stand-in"))
    sys.modules["outdomain.stories.score"].score_stories = by_length
    rows = [
        f"terse,p{n},It rained{' on' * (n % 2)}.,{1 + n % 2}\n"
        f"full,p{n},It rained{' on' * (n + 4)}.,{4 + n % 3 / 2}"
        for n in range(6)
    ]
    score_file(
        save("\n".join(["system,prompt,story,stars", *rows]), name),
        tmp_path / "out.csv",
        {"ratings": ["stars"]},
        {},
        {},
    )
    said = " ".join(capsys.readouterr().out.split())
    assert "'full' by people's stars ratings (4.50), then 'terse' (1.50)" in said
    assert "on the same 6 prompts" in said and "'terse' comes first" in said
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["system", "rating_stars"].rows()[:2] == [("terse", 1), ("full", 4)]


def test_score_replaces_no_file_that_it_did_not_write(save):
    mine = save("name,owed\nAda,3\n", "mine.csv")
    with pytest.raises(OutdomainError, match="--force"):
        score_file(save(TABLE), mine, {}, {}, {})
    assert mine.read_text() == "name,owed\nAda,3\n"
