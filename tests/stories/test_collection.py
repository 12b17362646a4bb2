import json

import pytest
from pydantic import ValidationError

from outdomain.errors import OutdomainError
from outdomain.stories.collection import prepare, read_collection, read_prompts
from outdomain.stories.settings import Collection, Stories

BOOK = """A Book\n\nCONTENTS\n\nI\nTHE HEN\n\nII\nTHE FOX\n\n\nI\n\nTHE HEN\n\nThe hen laid\nan egg.\n\n
II\n\nTHE FOX\n\nWho took it?\nI\ndid.\n\nEnd of the Project Gutenberg EBook\nIII\nLICENCE\nTerms."""


def read(path, content=None, **settings):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return prepare(read_collection(Collection(data=path, **settings)))


def test_a_table_keeps_its_empty_stories_and_finds_usual_columns(tmp_path):
    rows = read(tmp_path / "a.csv", "ID;Story;Genre;Prompt\n07;A hen ran.;Farce;Hens\n8;;farce ;\n")
    assert rows.select("id", "text", "group", "prompt").rows() == [
        ("07", "A hen ran.", "Farce", "Hens"),
        ("8", "", "Farce", None),
    ]


def test_the_sge_layout(tmp_path):
    record = {"prompt": "A hen flees.  ", "story": ["<BOS> <comedy> A hen flees. It ran."], "genre": "Comedy"}
    assert read(tmp_path / "a.json", json.dumps([record])).select("text", "prompt").rows() == [
        ("It ran.", "A hen flees.")
    ]


def test_story_cloze_gives_the_context_without_either_ending(tmp_path):
    header = "InputStoryid,InputSentence1,InputSentence2,InputSentence3,InputSentence4,"
    header += "RandomFifthSentenceQuiz1,RandomFifthSentenceQuiz2,AnswerRightEnding\n"
    rows = read(tmp_path / "a.csv", header + "x1,Al ran.,He fell.,He rose.,He sat.,Good.,Bad.,1\n")
    assert rows.select("id", "text").rows() == [("x1", "Al ran. He fell. He rose. He sat.")]


def test_a_folder_has_a_story_a_file_in_any_encoding(tmp_path):
    (tmp_path / "sad").mkdir()
    (tmp_path / "10.txt").write_text("The café\nwas shut.", encoding="utf-16")
    (tmp_path / "sad" / "a.txt").write_text("It rained.")
    (tmp_path / "2.txt").write_text("")
    assert read(tmp_path).select("id", "text", "group").rows() == [
        ("2.txt", "", None),
        ("10.txt", "The café was shut.", None),
        ("sad/a.txt", "It rained.", "sad"),
    ]


def test_an_anthology_is_cut_at_its_numerals(tmp_path):
    assert read(tmp_path / "a.txt", BOOK.replace("\n", "\r\n")).select("id", "text").rows() == [
        ("THE HEN", "The hen laid an egg."),
        ("THE FOX", "Who took it? I did."),
    ]


def test_a_text_file_is_read_by_lines_only_if_that_is_plain(tmp_path):
    assert read(tmp_path / "a.txt", "A hen ran.\nA fox sat.\n")["text"].to_list() == [
        "A hen ran.",
        "A fox sat.",
    ]
    for unclear in ("A hen ran.\n\nA fox sat.\n", "Once there was a hen that ran away from\nthe farm.\n"):
        with pytest.raises(OutdomainError, match="one story or many"):
            read(tmp_path / "a.txt", unclear)
    assert read(tmp_path / "a.txt", format="story")["text"].to_list() == [" ".join(unclear.split())]


def test_rows_are_chosen_and_ratings_read(tmp_path):
    table = "story;by;score\nOne.;x;3,5\nTwo.;y;1\nThree.;X;\n"
    rows = read(tmp_path / "a.csv", table, where={"by": "x"}, ratings="score")
    assert [(text, rated[0]["value"]) for text, rated in rows["text", "ratings"].rows()] == [
        ("One.", 3.5),
        ("Three.", None),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ratings": "score"}, "'good' under 'score' at .*3"),
        ({"id": "key"}, "used twice"),
        ({"where": {"key": "b"}}, "No row .* 'b'"),
        ({"prompt": "promt"}, "promt"),
    ],
)
def test_faults_in_a_table_are_named(tmp_path, settings, message):
    with pytest.raises(OutdomainError, match=message):
        read(tmp_path / "a.csv", "story,key,score\nOne.,a,1\nTwo.,a,good\n", **settings)


def test_prompts_to_generate_from_may_bring_their_genre(tmp_path):
    (tmp_path / "a.csv").write_text("prompt,genre\nA hen.,comedy\nA fox.,\n")
    prompts = read_prompts(Collection(data=tmp_path / "a.csv", generate={}))
    assert prompts == {"prompt": ["A hen.", "A fox."], "group": ["comedy", ""]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "at least one"),
        ({"authored": "a", "collections": {"Authored": "b"}}, "two collections"),
        ({"collections": {"mine": "b"}, "reference": "mien"}, "Did you mean 'mine'"),
        ({"collections": {"mine": {"data": "b", "txet": "c"}}}, "Did you mean 'text'"),
        ({"collections": {"mine": {"generate": {"prompts": "A", "template": "{prompt.x}"}}}}, "in braces"),
    ],
)
def test_faults_in_the_settings_are_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        Stories(**settings)


def test_the_papers_collections(story_data):
    authored = read(story_data / "gutenberg" / "29762.txt")
    assert len(authored) == len(read(story_data / "gutenberg" / "29762-8.txt", encoding="latin-1")) == 37
    assert not authored["text"].str.contains("Gutenberg").any()
    generated = read(story_data / "sge" / "prompt_story.json")
    assert generated["group"].value_counts()["count"].to_list() == [10] * 5
    assert not any("<" in text or prompt in text for text, prompt in generated["text", "prompt"].rows())
