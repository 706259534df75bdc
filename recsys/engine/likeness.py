"""What items have in common: the values of a column, and their content as a whole."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from recsys.errors import MissingDataError
from recsys.kernels.csr import CSR, Array, offsets
from recsys.methods import Model
from recsys.query.columns import TAGS
from recsys.tables.schema import folded


def values(model: Model, column: str) -> CSR:
    """Items x a column's distinct values, whatever their case. A blank is no value."""
    if column == TAGS:
        return model.data.tags.counts

    def make() -> CSR:
        texts = folded(model.data.catalogue.column(column))
        codes = pc.if_else(pc.equal(texts, ""), None, texts).dictionary_encode()
        indices = codes.indices.drop_null().to_numpy().copy()
        indptr = offsets(codes.is_valid().to_numpy(zero_copy_only=False))
        return CSR(indptr, indices, np.ones(len(indices)), len(codes.dictionary))

    return model.recently(("values", column), make)


def sharing(model: Model, column: str, items: Array) -> Array:
    """For each item: has it a value of one of these `items`? All do if those have none."""
    own = values(model, column)
    holders = model.recently(("holders", column), own.transposed)
    wanted = own.take(items).indices
    found = np.full(own.height, not len(wanted))
    found[holders.take(np.unique(wanted) if len(wanted) > 1 else wanted).indices] = True
    return found


def grouped(model: Model, columns: Sequence[str], items: Array) -> list[list[int]]:
    """The places of those among `items` that agree in all of the columns."""
    tables, groups = [values(model, column) for column in columns], defaultdict(list)
    for at, item in enumerate(items.tolist()):
        key = (table.block(slice(item, item + 1)).indices.tobytes() for table in tables)
        groups[tuple(key)].append(at)
    return list(groups.values())


def has_vectors(model: Model) -> bool:
    return bool(len(model.data.content.counts.indices)) or model.has_related


def vectors(model: Model) -> CSR:
    """Each item's terms by TF-IDF, or in a model with none, its related items; of length 1."""

    def make() -> CSR:
        if not has_vectors(model):
            raise MissingDataError("diversity needs tags, titles or a build with --method hybrid")
        content, count = model.data.content, len(model.data.items)
        if len(content.counts.indices):
            rows = content.counts
            holders = np.bincount(rows.indices, minlength=rows.width)[rows.indices]
            rows = rows.with_values(np.sqrt(rows.values) * np.log((count + 1) / holders))
            rows = rows.keep(holders > 1)
        else:
            rows = model.trained["hybrid"]["related.neighbours"].resized(count, count)
            rows = rows.with_values(rows.values.astype(np.float64))
        return rows.with_values(rows.values / np.sqrt(rows.sum_squares()).repeat(rows.lengths))

    return model.once(("unit vectors",), make)
