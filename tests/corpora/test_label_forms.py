import json

import numpy as np
import polars as pl
import pytest

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.label_forms import propose_form, recognise
from outdomain.corpora.label_sets import named, strata, targets
from outdomain.corpora.settings import Corpus
from outdomain.errors import OutdomainError

LABELS = ["billing", "login", "refund"]
SETS = [["billing"], ["billing", "login"], [], ["login"], ["login", "refund"], ["refund"]] * 2
SPELLINGS = {
    "hash": ("#".join, "#"),
    "bar": (" | ".join, "|"),
    "comma": (lambda own: ", ".join(own[::-1]), ","),
    "json": (json.dumps, True),
    "python": (repr, True),
    "tuple": (lambda own: repr(tuple(own)), True),
    "numpy": (lambda own: str(np.array(own)), True),
    "postgresql": (lambda own: "{" + ",".join(own) + "}", True),
    "choices": (lambda own: json.dumps({"choices": own}) if len(own) > 1 else "".join(own), True),
    "scores": (lambda own: repr({name: 0.8 if name in own else 0.1 for name in LABELS}), True),
}


@pytest.fixture
def labelled(tmp_path):
    def read(columns, suffix="csv", **settings):
        rows = [
            {"text": f"note {'abcdefghijklmnop'[row]}"} | dict(zip(columns, cells, strict=True))
            for row, cells in enumerate(zip(*columns.values(), strict=True))
        ]
        path = tmp_path / f"data.{suffix}"
        if suffix == "jsonl":
            path.write_text("\n".join(map(json.dumps, rows)))
        else:
            getattr(pl.DataFrame(rows), f"write_{suffix}")(path)
        return read_corpus(Corpus(data=path, **settings))[0]["label"].to_list()

    return read


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_form_is_recognised_read_and_never_taken_as_classes(labelled, spelling):
    spell, form = SPELLINGS[spelling]
    table = {"label": list(map(spell, SETS))}
    assert propose_form(pl.DataFrame(table), "label") == {"label": "label", "multi_label": form}
    assert labelled(table, multi_label=form) == SETS
    with pytest.raises(OutdomainError, match=r"line 3.* has several labels.*`multi_label: "):
        labelled(table)


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_lists_and_spacys_cats_are_read(labelled, suffix):
    cats = [{name: float(name in own) for name in LABELS} for own in SETS]
    assert labelled({"label": SETS}, suffix, multi_label=True) == SETS
    assert labelled({"cats": [*cats, None]}, suffix, label="cats", multi_label=True) == SETS


def test_lists_of_numbers_are_labels_unless_they_are_rows_of_0_and_1(labelled):
    assert labelled({"label": ["[0, 1]", "[1]", "[0 2]"]}, multi_label=True) == [
        ["0", "1"],
        ["1"],
        ["0", "2"],
    ]
    assert labelled({"label": ["[0, 1, 1]", "[1, 0, 0]"]}, multi_label=True) == [["1", "2"], ["0"]]


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("TRUE", "FALSE"), ("x", "")])
def test_a_column_for_each_label(labelled, yes, no):
    table = {name: [yes if name in own else no for own in SETS] for name in LABELS}
    assert propose_form(pl.DataFrame(table), "login") == {"label": LABELS}
    assert labelled(table, label=LABELS) == SETS


def test_rows_that_nobody_marked_are_left_out_and_other_values_refused(labelled):
    table = {"a": ["1", "", "-1", "0", ""], "b": ["0", "", "-1", "0", "1"]}
    assert labelled(table, label=["a", "b"]) == [["a"], [], ["b"]]
    with pytest.raises(OutdomainError, match="line 3: column 'b' has '2'"):
        labelled({"a": ["1", "0"], "b": ["0", "2"]}, label=["a", "b"])


@pytest.mark.parametrize(
    "classes",
    [
        ["billing|refund", "billing|invoice", "tech|login", "billing", "tech"],
        ["Sales", "Marketing", "Sales & Marketing"],
        ["positive", "very positive", "negative", "very negative"],
        ["3", "3,5", "4", "4,5", "5"],
        ["C", "C#", "C++", "F#"],
        ["[bug]", "[feature]", "(none)"],
        ["Paris, France", "Lyon, France", "Rome, Italy"],
    ],
)
def test_names_that_hold_a_separator_stay_classes(classes):
    assert recognise(pl.Series(classes * 5)) is None


def test_the_setting_is_held_against_the_cells(labelled):
    table = {"label": list(map(";".join, SETS))}
    assert "billing;login" in labelled(table, multi_label=False)
    for wrong in (True, "|"):
        with pytest.raises(OutdomainError, match='`multi_label: ";"`'):
            labelled(table, multi_label=wrong)
    with pytest.raises(OutdomainError, match=r"line 3.* neither a list of labels"):
        labelled({"label": ["a", '[{"start": 3}, {"start": 9}]']}, multi_label=True)
    with pytest.raises(OutdomainError, match="no label in any"):
        labelled({"label": ["", ""]}, multi_label=True)


def test_spellings_of_a_label_are_merged_within_a_cell(labelled):
    table = {"label": ["bill|Login", "login|LOGIN", "login|", "bill"]}
    assert labelled(table, multi_label="|") == [["bill", "login"], ["login"], ["login"], ["bill"]]


def test_sets_and_their_matrix():
    sets = pl.Series(SETS)
    assert targets(sets, LABELS).tolist() == [[name in own for name in LABELS] for own in SETS]
    assert named(targets(sets, LABELS), LABELS).to_list() == SETS
    assert named(np.zeros((2, 3), bool), LABELS).to_list() == [[], []]
    assert strata(sets)[:3].to_list() == ["billing", "billing", "(no label)"]


def test_a_blank_or_unknown_among_lists_of_0_and_1_is_not_learned(labelled):
    lists = ["[0, 1, 1]", "[0, 0, 0]", "[1, 0, 0]"]
    assert labelled({"label": [*lists, ""]}, multi_label=True) == [["1", "2"], [], ["0"]]
    with pytest.raises(OutdomainError, match=r"line 5.* has a -1"):
        labelled({"label": [*lists, "[-1, -1, -1]"]}, multi_label=True)


def test_an_empty_list_is_no_class(labelled):
    table = {"label": ["['bill']", "[]", "['login']"]}
    assert len(labelled(table)) == 2
    assert "[]" in labelled(table, multi_label=False)
