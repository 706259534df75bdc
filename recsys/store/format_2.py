"""What a version of format 2 or 1 lacks: counts of events, guests, trends and repeats."""

from dataclasses import fields

import numpy as np

from recsys.data.dataset import Saved
from recsys.methods.hybrid.parameters import Hyperparameters

DATA: Saved = {"counts": None, "counted_types": (), "guests": None}


def trained(parts: dict[str, Saved]) -> dict[str, Saved]:
    """With what leaves its answers as they were."""
    liked = parts["popularity"]
    parts = parts | {"popularity": {"recent": liked["counts"], "period": None, **liked}}
    if hybrid := parts.get("hybrid"):
        nothing, known = (
            np.zeros(len(hybrid["prior"])),
            {each.name for each in fields(Hyperparameters)},
        )
        lacking = dict.fromkeys(("trend", "repeat_prior", "repeat_rate"), nothing)
        parameters = {name: value for name, value in hybrid["parameters"].items() if name in known}
        parts["hybrid"] = {
            "repeats": None,
            "of_orders": False,
            "backlist": 0.0,
            "term_fields": np.zeros(len(hybrid["idf"]), np.int32),
            "field_slacks": [hybrid.get("tag_slack")],
            "field_shares": [1.0],
            **lacking,
            **hybrid,
            "parameters": {"faintest_weight": 0.0, **parameters},
        }
    return parts
