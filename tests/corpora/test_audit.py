import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from corpora.synthetic import corpus, documents, sentences
from scipy.spatial.distance import jensenshannon

from outdomain.corpora.audit import audit
from outdomain.corpora.audit_findings import Audit
from outdomain.corpora.settings import Split
from outdomain.corpora.split import split_documents


def test_leaks_and_a_label_conflict():
    found = audit(
        documents(
            ["belt slips", "motor hums", "belt slips", "Motor  hums", "fuse blown"],
            ["wear", "power", "wear", "wear", "power"],
            parts=["train"] * 2 + ["test"] * 3,
        )
    )
    assert (found.folds[0].leaked, found.folds[0].leaked_exactly) == (2, 2)
    assert (found.duplicates, found.conflicts, found.conflicting_ids) == (2, 1, [["r1", "r3"]])
    said = " ".join(found.warnings())
    assert "2 of 3 test rows have a twin" in said
    assert "1 text has more than one label, so any model gets at least 1 of the 5 rows wrong" in said
    assert "hums" not in found.model_dump_json().lower()


def test_a_clean_corpus_gets_no_warning():
    docs = corpus(200)
    found = audit(docs, split_documents(docs, Split(folds=3)))
    assert found.warnings() == []
    assert sum(sum(fold.test.values()) for fold in found.folds) == 200
    assert Audit.model_validate_json(found.model_dump_json()) == found
    assert audit(docs).folds == []


@pytest.mark.parametrize("folds", [None, 3])
def test_rows_of_a_later_period_are_not_taken_for_twins(folds):
    texts = sentences(200)
    texts[190] = texts[0]
    docs = documents(texts, "ab" * 100)
    found = audit(docs, split_documents(docs, Split(kind="ordered", folds=folds)))
    assert found.facts()[-1] == "1 held-out row has a twin in training, and so no part in any figure."


def test_a_class_that_one_fold_lacks_is_not_said_to_be_never_predicted():
    docs = documents(sentences(90), "ab" * 30 + "abc" * 10, sorted("xyz" * 30))
    said = audit(docs, split_documents(docs, Split(folds=3))).warnings()
    assert "Missing from training in a fold, so never predicted there: 'c'." in said


def test_near_duplicates_are_counted_apart_from_exact_ones():
    first, second = sentences(2)
    found = audit(documents([first, first, f"{first} again", second], "aaab"))
    assert (found.duplicates, found.near_duplicates, found.largest_family, found.conflicts) == (1, 1, 3, 0)


def test_distance_worked_out_on_paper():
    fold = audit(
        documents(
            ["red red blue", "blue", "Red green green green green"], "aba", parts=["train", "dev", "test"]
        )
    ).folds[0]
    assert fold.distance.unseen_words == pytest.approx(4 / 5)
    assert fold.distance.divergence == pytest.approx(jensenshannon([2, 2, 0], [1, 0, 4], base=2) ** 2)
    assert (fold.train_length, fold.test_length) == (2, 5)


def test_shared_groups_and_classes_missing_from_a_side():
    groups, parts = ["x", "y", None, "x", None, "z"], ["train"] * 3 + ["test"] * 3
    found = audit(documents(sentences(6), "abcabd", groups, parts))
    assert (found.groups, found.folds[0].test_in_trained_groups) == (3, 1)
    said = " ".join(found.warnings())
    assert "training holds the group of 1 of 3 test rows" in said
    assert "Missing from training, so never predicted: 'd'" in said
    assert "no figure speaks for them: 'c'" in said


def test_unbalanced_and_small_classes():
    said = " ".join(audit(documents(sentences(50), "a" * 45 + "b" * 5)).warnings())
    assert "Class 'a' has 90% of the rows" in said
    assert "under 10 rows: 'b' (5)" in said


def test_the_audit_does_not_import_scikit_learn():
    code = "import sys, outdomain.corpora.audit; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.skipif(
    "OUTDOMAIN_DATA" not in os.environ, reason="OUTDOMAIN_DATA does not name the DarkNet data"
)
def test_forums_texts_under_both_labels():
    files = Path(os.environ["OUTDOMAIN_DATA"], "darknet", "splits").glob("*/onion_forums_*.txt")
    rows = [
        (text, file.stem) for file in files for text in file.read_text("utf-8").split("\n") if text.strip()
    ]
    labels = defaultdict(set)
    for text, label in rows:
        labels[text].add(label)
    assert (
        audit(documents(*zip(*rows, strict=True))).conflicts
        == sum(len(both) > 1 for both in labels.values())
        > 90
    )
