"""What a method provides. It sees positions only: ids, filters and fallbacks live outside it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from math import isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from recsys import kernels
from recsys.data.ratings import Histories
from recsys.data.text import Descriptions
from recsys.errors import InputError
from recsys.kernels.csr import CSR, Array, TopK

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Function = Callable[[dict[Any, Any], dict[Any, Any]], float]
"""A user's own similarity, of two term vectors or two sets of ratings."""
Measure = str | Function


class Reasons(NamedTuple):
    """The parts of a score. All of them together sum to it."""

    items: Array  # from the history
    contributions: Array
    others: Mapping[str, float] = {}  # by label


class Method(ABC):
    """Makes lists and predictions for rows of histories."""

    block_rows = 16
    """How many histories one call can take in bounded memory."""
    reads_text = False
    """Whether words and columns count in its scores, and not only tags."""
    scores_are_logs = False
    """Whether they are logs of odds, so that a boost adds the log of its factor."""
    predicts_unknown_items = False
    """Whether `predict` takes the position after the last item, for one that the model lacks."""

    @abstractmethod
    def recommend(self, histories: Histories, top_k: TopK) -> CSR:
        """A ranked list for each history. `top_k` bans all of a history's items, or none."""

    def recommend_again(self, histories: Histories, top_k: TopK) -> CSR:
        """A ranked list of each history's own items."""

        def own(history: Histories) -> CSR:
            items, allowed = history.ratings.indices, np.zeros_like(top_k.allowed)
            allowed[items] = top_k.allowed[items]
            if not allowed.any():
                return nothing
            return self.recommend(history, TopK(top_k.n, allowed, top_k.ranks, nothing))

        nothing, rows = CSR.empty(1, len(top_k.allowed)), range(len(histories.users))
        lists = (own(histories.block(slice(row, row + 1))) for row in rows)
        return CSR.stack([nothing.block(slice(0, 0)), *lists])

    @abstractmethod
    def explain(self, history: Histories, item: int) -> Reasons:
        """The parts of the score by which `recommend` ranks an item for one history."""

    def audience(self, item: int, ranks: Array) -> Callable[[Histories], Array]:
        """Gives, for some histories, scores of one item that compare between them; or NaN."""
        only = np.arange(len(ranks)) == item

        def scores(histories: Histories) -> Array:
            nothing = CSR.empty(len(histories.users), len(ranks))
            found = self.recommend(histories, TopK(1, only, ranks, nothing))
            return np.where(found.lengths > 0, found.sum_rows(), np.nan)

        return scores

    def predict(self, histories: Histories, wanted: CSR) -> Array:
        """The rating for each entry of `wanted`, which has a row for each history; or NaN."""
        return histories.ratings.at(wanted)


class Scorer(Method):
    """The shortest way to a method of your own: score every item for each of some histories."""

    @abstractmethod
    def scores(self, histories: "csr_array") -> Array:
        """Histories x items, as a NumPy array with NaN for an item that is not to be listed.

        Args:
            histories: A SciPy CSR array of histories x items, which holds ratings or the weights
                of events, and 1 for an item that is merely liked.
        """

    def recommend(self, histories: Histories, top_k: TopK) -> CSR:
        return kernels.top(CSR.from_dense(self._scores(histories)), top_k)

    def explain(self, history: Histories, item: int) -> Reasons:
        score = self._scores(history)[0, item]
        return Reasons(
            np.empty(0, np.int32), np.empty(0), {"score": score} if isfinite(score) else {}
        )

    def _scores(self, histories: Histories) -> Array:
        rows = histories.ratings
        # A copy, since SciPy sorts a row in place, and ours are the model's own.
        given = rows.with_values(np.nan_to_num(rows.values, nan=1)).to_scipy().copy()
        scores = np.array(self.scores(given), np.float64)
        if scores.shape != given.shape or np.isinf(scores).any():
            raise InputError(
                f"{type(self).__name__}.scores must be {given.shape} finite numbers or NaN"
            )
        return scores


class Similarity(ABC):
    """How alike items are, or users."""

    has_table = False
    """Whether `table` was computed by the build."""
    reads_text = False

    @abstractmethod
    def scores(self, rows: Array) -> CSR:
        """For each of `rows`, everything that is similar to it at all."""

    @abstractmethod
    def explain_pair(self, row: int, other: int) -> Mapping[str, float]:
        """The parts of one score, by term or by label."""

    def nearest(self, rows: Array, top_k: TopK) -> CSR:
        """A ranked list for each of `rows`."""
        return kernels.top(self.scores(rows), top_k)

    def head(self, rows: Array) -> tuple[CSR, float] | None:
        """If they are quick to get: the best of each of `rows`, and the most that others score."""
        return None

    def table(self, n: int, ranks: Array) -> CSR:
        """The `n` nearest of every row."""

        def block(span: slice) -> CSR:
            rows = np.arange(span.start, span.stop)
            return self.nearest(rows, others_than(rows, n, ranks))

        return CSR.stack(kernels.in_blocks(block, len(ranks), self.nearest_rows(len(ranks))))

    def nearest_rows(self, width: int) -> int:
        """How many rows `nearest` can take in bounded memory."""
        return kernels.rows_per_block(width)

    def scores_for_tags(self, counts: CSR) -> CSR:
        """As `scores`, for items that are only rows of term counts."""
        raise InputError("this measure cannot start from tags")

    def scores_for(self, items: Descriptions) -> CSR:
        """Likewise, for a measure that `reads_text`."""
        return self.scores_for_tags(items.tags)


def others_than(rows: Array, n: int, ranks: Array) -> TopK:
    """The selection for a neighbour table, which leaves out only the row itself."""
    return TopK(n, np.ones(len(ranks), bool), ranks, CSR.diagonal(rows, len(ranks)))


def positive(matrix: CSR) -> CSR:
    return matrix.keep(matrix.values > 0)


def checked(function: Function, ours: dict[Any, Any], theirs: dict[Any, Any]) -> float:
    """Call a user's own similarity."""
    result = function(ours, theirs)
    try:
        if isfinite(result):
            return float(result)
    except TypeError:
        pass
    name = getattr(function, "__name__", "the measure")
    raise InputError(f"{name} returned {result!r}; a similarity must be a finite number")
