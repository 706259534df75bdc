"""What rules are for: how varied lists are, and how much of them is boosted."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from recsys import kernels
from recsys.engine import likeness
from recsys.engine.selection import passing, schema
from recsys.kernels.csr import CSR
from recsys.methods import Model
from recsys.query.columns import typeable
from recsys.query.rules import limits_of
from recsys.requests import Ruled
from recsys.tables.ids import UNKNOWN


def figures(model: Model, lists: pd.DataFrame, rules: Iterable[Ruled]) -> dict[str, float]:
    """Means over the lists, for what any of the rules is about."""
    users, items = lists["user"].factorize()[0], model.data.find_items(lists["item"])
    users, items = users[items != UNKNOWN], items[items != UNKNOWN]
    if not len(items):
        return {}
    shown = CSR.of(users, items, np.ones(len(items)), (users.max() + 1, len(model.data.items)))
    found, boosted = {}, None
    if likeness.has_vectors(model):
        found["variety"] = 1 - _mean_cosine(shown, likeness.vectors(model))
    for each in rules:
        for column in limits_of(each.limit_per, schema(model)):
            values = kernels.product(shown, likeness.values(model, column))[0]
            found[f"distinct_{typeable(column) or 'tags'}"] = values.lengths.mean()
        for where in each.boost or ():
            boosted = passing(model, where)[items] | (False if boosted is None else boosted)
    return found if boosted is None else found | {"boosted": boosted.mean()}


def _mean_cosine(shown: CSR, vectors: CSR) -> float:
    """Of two items of one list. The square of a list's sum holds every pair, and each item."""
    of_pairs = kernels.product(shown, vectors)[0].sum_squares().sum()
    of_pairs -= np.count_nonzero(vectors.lengths[shown.indices])
    return float(of_pairs / max(shown.lengths @ (shown.lengths - 1), 1))
