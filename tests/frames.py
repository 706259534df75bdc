"""Expected tables that are alike in pandas 2 and 3."""

from pandas.api.types import infer_dtype

from recsys.tables.frames import TEXT


def with_text(table):
    """pandas 2 would keep text as objects."""
    return table.astype({name: TEXT for name in table if infer_dtype(table[name]) == "string"})
