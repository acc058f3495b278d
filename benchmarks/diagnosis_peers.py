"""Other ways to rank faults from their attributes. Each gives (steps, faults) scores."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.naive_bayes import GaussianNB

from faultlore_edge.core.arrays import Floats

Ranker = Callable[[Floats], Floats]


def nearest_row(predicted: Floats, sheet: Floats) -> Floats:
    """Direct attribute prediction's last step: the row nearest to the predicted attributes."""
    return 2 * predicted @ sheet.T - (sheet**2).sum(axis=1)


def naive_bayes(x: Floats, attributes: Floats, sheet: Floats) -> Ranker:
    models = [GaussianNB().fit(x, column) for column in attributes.T]

    def rank(rows: Floats) -> Floats:
        predicted = [model.predict_proba(rows) @ model.classes_ for model in models]
        return nearest_row(np.column_stack(predicted), sheet)

    return rank


def random_forest(x: Floats, attributes: Floats, sheet: Floats) -> Ranker:
    # On 0/1 targets a regression forest splits as a classifying one does, and gives probabilities.
    forest = RandomForestRegressor(50, max_features="sqrt", max_samples=0.3, random_state=0)
    forest.fit(x, attributes)
    return lambda rows: nearest_row(forest.predict(rows), sheet)
