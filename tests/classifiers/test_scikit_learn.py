"""A model among scikit-learn's tools, with labels of each type."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import toy
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

from outdomain import OutdomainError, load_model
from outdomain.classifiers.settings import Tfidf
from outdomain.classifiers.training import make_training, train_models
from outdomain.corpora.findings import CorpusFindings


def trained(folder, values, label_type):
    """A model of the first classes of the notes, under other labels; and new rows."""
    renamed = dict(zip(toy.CUES, values, strict=False))
    rows = [(text, renamed[label]) for text, label in toy.notes(90, len(values))]
    cells = toy.frame([(text, str(label).lower()) for text, label in rows])
    train_models(
        Tfidf(), make_training(cells[:45], cells[45:60]), {0: folder}, CorpusFindings(label_type=label_type)
    )
    new = pd.DataFrame(rows[60:], columns=["text", "label"])
    return load_model(folder), new["text"], new["label"]


@pytest.mark.parametrize(
    ("values", "label_type"), [((10, 2), "integer"), ((True, False), "boolean"), (("b", "a"), "text")]
)
def test_displays_and_scorers_of_two_classes(tmp_path, values, label_type):
    model, texts, labels = trained(tmp_path, values, label_type)
    assert model.classes_.tolist() == sorted(values) and model.predict(texts) == labels.tolist()
    assert type(pickle.loads(pickle.dumps(model)).predict(texts)[0]) is type(values[0])
    shown = {"estimator": model, "X": texts, "y": labels, "ax": Figure().subplots()}
    assert metrics.RocCurveDisplay.from_estimator(**shown).roc_auc == 1
    assert CalibrationDisplay.from_estimator(**shown, n_bins=2).prob_true.tolist() == [0, 1]
    assert metrics.ConfusionMatrixDisplay.from_estimator(**shown).confusion_matrix.trace() == 30
    for name in ("accuracy", "roc_auc", "f1_macro"):
        assert metrics.get_scorer(name)(model, texts, labels) == 1
    strict = FixedThresholdClassifier(FrozenEstimator(model), threshold=2).fit(texts, labels)
    assert set(strict.predict(texts)) == {min(values)}


def test_probabilities_follow_the_order_of_numbers_and_scores_that_of_text(tmp_path):
    model, texts, labels = trained(tmp_path, (10, 2, -1), "integer")
    assert model.classes == ["-1", "10", "2"] and model.classes_.tolist() == [-1, 2, 10]
    assert np.array_equal(model.predict_proba(texts), model.scores(texts)[:, [0, 2, 1]])
    assert metrics.get_scorer("roc_auc_ovr")(model, texts, labels) == 1
    assert metrics.classification_report(labels, model.predict(texts), output_dict=True)["10"]["recall"] == 1


def test_labels_from_a_file_stay_text_unless_their_type_is_named(tmp_path):
    model, texts, labels = trained(tmp_path, (1, 0), "text")
    assert model.predict(texts) == list(map(str, labels))
    assert load_model(tmp_path, label_type="integer").predict(texts) == labels.tolist()
    assert load_model(tmp_path, label_type="boolean").predict(texts)[0] is True
    code = (
        "import outdomain, sys; outdomain.load_model('.').explain(['a']); sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_labels_that_are_not_of_the_named_type_are_refused(read):
    with pytest.raises(OutdomainError, match="'b' is no integer"):
        read("text,label\nwet,1\ndry,b\n", label_type="integer")
    with pytest.raises(OutdomainError, match="'1' and '01' are the same integer"):
        read("text,label\nwet,1\ndry,01\n", label_type="integer")


def test_a_model_of_several_text_columns_takes_a_frame(tmp_path):
    model = trained(tmp_path, ("leak", "power"), "text")[0]
    model.card.text_column = ["title", "body"]
    frame = pd.DataFrame({"Body": ["a puddle", None], "title": ["pump", "fuse"]})
    assert np.array_equal(model.scores(frame), model.scores(["pump\na puddle", "fuse"]))
