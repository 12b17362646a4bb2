"""The classification study's terms. The report explains each where it first appears."""

TERMS = {
    "source": "where a text comes from, such as a site, a customer or an event.",
    "accuracy": "the share of rows that get the right answer.",
    "balanced accuracy": "the share of a class's rows that get the right answer, averaged over the classes.",
    "macro-F1": "a score up to 100% that counts every class alike, and falls with misses and false alarms.",
    "micro-F1": "a score up to 100% over all labels of all rows, which falls with misses and false alarms.",
    "F1": "a score up to 100% for one class, which falls with misses and false alarms.",
    "precision": "of the rows that a model puts in a class, the share that belong there.",
    "recall": "of the rows that belong in a class, the share that a model finds.",
    "average precision": "how well a model ranks one class's rows above the others; 100% is perfect.",
    "95% interval": "the range in which the true figure lies, 19 times in 20. A small test makes it wide.",
    "held out": "kept out of training, so that a model can be tested on it.",
    "fold": "one round of training and testing. Each fold holds out other rows.",
    "seed": "the number that fixes the luck in training. A run is one model with one seed on one fold.",
    "development rows": "rows kept apart from both training and test, on which models are tuned and chosen.",
    "twin": "a copy or near-copy of a text. A test row with a twin in training has leaked.",
    "majority class": "the commonest class in training. Always answering with it is the mark to beat.",
    "within noise": "so close that this test cannot tell the two apart. They may still differ.",
    "paired test": (
        "a comparison of two models on the same rows. Its p is the chance of so large a gap between equally "
        "good models, and under 0.05 counts as a real gap."
    ),
    "Holm's correction": "raises each p to allow for the many pairs that are compared.",
    "class shares": "how common each class is.",
    "TF-IDF with a linear SVM": "a quick model that weighs the words of a text.",
    "grouped split": "all rows of a source are on one side, in training or in the test.",
    "shuffled split": "rows are dealt at random, so related rows land in both training and test.",
    "random split": "rows are dealt at random, but near-copies of a text stay on one side.",
    "given split": "the data itself says which rows are for training and which for the test.",
    "optimism gap": "how much better a model looks under a shuffled split than under the task's own.",
    "temporal split": "models learn from earlier rows, and are tested on later ones.",
    "confusion": "a row of one class that a model takes for another.",
}
MULTI_LABEL_TERMS = TERMS | {
    "accuracy": "the share of rows that get all of their labels, and no other.",
    "majority class": "the labels that it is best to give to every row. Doing so is the mark to beat.",
}
GUESSING = {"guessing": "a classifier's own answers in random order, which here does better than `majority`."}
