"""Enter predictions made by another tool into the comparison."""

from outdomain.classifiers.external import import_predictions

enter = import_predictions
