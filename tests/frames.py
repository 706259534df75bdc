"""Expected tables that are alike in pandas 2 and 3."""

import pandas as pd
from pandas.api.types import infer_dtype

from recsys.tables.frames import TEXT

EXACT_FLOATS = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}


def with_text(table):
    """pandas 2 would keep text as objects."""
    return table.astype({name: TEXT for name in table if infer_dtype(table[name]) == "string"})
