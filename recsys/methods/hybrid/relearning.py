"""Whether a rebuild learns the blend again, which takes as long as all the rest of it.

The weights move little while the data does, so they stay until it has changed by a tenth or gone on
for half a week. The signals that they weigh are always computed anew.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pandas.util import hash_array

from recsys import kernels
from recsys.data.dataset import Dataset
from recsys.data.periods import DAY, Period
from recsys.kernels.csr import CSR, Array
from recsys.methods.hybrid import prior
from recsys.methods.hybrid.learning import Learned
from recsys.methods.hybrid.parameters import Hyperparameters
from recsys.methods.hybrid.repeats import Repeats
from recsys.methods.hybrid.signals import SIGNALS
from recsys.methods.hybrid.weighting import Weighting
from recsys.methods.settings import Settings
from recsys.tables.ids import Ids

_BINS = 2048


class Fingerprint(NamedTuple):
    """Of the data that weights were learned from."""

    form: str  # a digest of all that must be just the same
    latest: float  # the end of its dates, or 0
    guests: int  # their interactions
    sketches: list[str]  # of the users' interactions, the items' terms, and any embeddings

    @classmethod
    def of(cls, data: Dataset, settings: Settings, p: Hyperparameters) -> Fingerprint:
        ratings, content = data.ratings, data.content
        period = Period.latest(ratings.built_times)
        form = [
            (p, settings, [*SIGNALS], [*prior.DEFAULTS]),
            (ratings.scale is None, ratings.built_times is None, period is None),
            (ratings.counted_types, data.log is not None and data.log.orders is not None),
            (data.text and data.text.fields, data.embeddings is None),
        ]
        sketched = [
            (ratings.built, data.users, data.items),
            (content.built, data.items, content.terms),
        ]
        if data.embeddings:
            first_numbers = CSR.from_dense(data.embeddings.built[:, :1])
            sketched.append((first_numbers, data.items, Ids.of([0])))
        return cls(
            hashlib.sha256(repr(form).encode()).hexdigest(),
            period.end if period else 0.0,
            len(ratings.guests.ratings.indices) if ratings.guests else 0,
            [_sketch(*each) for each in sketched],
        )

    def is_near(self, other: Fingerprint, data: Dataset, p: Hyperparameters) -> bool:
        """Never with few interactions: learning is then quick, and its weights less steady."""
        size = len(data.ratings.built.indices)
        differences = map(_difference, self.sketches, other.sketches)
        return (
            size >= p.fewest_for_reuse
            and self.form == other.form
            and abs(self.latest - other.latest) < p.relearning_days * DAY
            and max(*differences, abs(self.guests - other.guests) / size) < p.relearning_change
        )


def to_saved(
    learned: Learned, rating_parts: list[float] | None, source: Fingerprint
) -> dict[str, Any]:
    return {
        "source": source,
        "rating_parts": rating_parts,
        "weighting": asdict(learned.weighting),
        "signals": {name: each.tolist() for name, each in learned.signals.items()},
        "prior": learned.prior.tolist(),
        "repeats": learned.repeats,
        "of_repeated_items": learned.of_repeated_items.tolist(),
    }


def from_saved(saved: Mapping[str, Any]) -> Learned:
    return Learned(
        Weighting(**saved["weighting"]),
        {name: np.array(each) for name, each in saved["signals"].items()},
        np.array(saved["prior"]),
        saved["repeats"] and Repeats(*saved["repeats"]),
        np.array(saved["of_repeated_items"]),
    )


def _sketch(matrix: CSR, row_ids: Ids, column_ids: Ids) -> str:
    """A MinHash of the entries, cut to a byte a bin (Li and König, 2010), which names nobody."""
    of_rows, of_columns = _hashes(row_ids), hash_array(_hashes(column_ids))

    def least(rows: slice) -> Array:
        block, found = matrix.block(rows), np.full(_BINS, 2**64 - 1, np.uint64)
        pairs = of_rows[rows].repeat(block.lengths) ^ of_columns[block.indices]
        hashes = hash_array(pairs ^ hash_array(block.values))
        np.minimum.at(found, hashes % _BINS, hashes // _BINS)
        return found

    return bytes(np.min([*kernels.in_blocks(least, matrix.height, 8192)], 0).astype(np.uint8)).hex()


def _hashes(ids: Ids) -> Array:
    return hash_array(ids.values.cast(pa.large_string()).to_numpy(False), categorize=False)


def _difference(sketch: str, other: str) -> float:
    """About the share of their entries that two matrices do not have in common."""
    ours, theirs = (np.frombuffer(bytes.fromhex(each), np.uint8) for each in (sketch, other))
    used = (ours != 255) | (theirs != 255)  # an empty bin has all its bits set
    return float((ours != theirs).sum() / max(used.sum(), 1))
