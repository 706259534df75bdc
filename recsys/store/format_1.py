"""What a version of format 1 lacks and format 2 has, worked out from what it has."""

import numpy as np
import pandas as pd

from recsys.data.changes import OF_RATINGS, Change
from recsys.data.dataset import Dataset, Saved
from recsys.kernels.csr import CSR
from recsys.store.log import Log
from recsys.store.version import Version
from recsys.tables.model import Tables
from recsys.tables.scale import plausible_range, usual_range

_RENAMED = {
    "fans": "counts",
    "links": "item_weights",
    "bands": "buckets",
    "promise": "cold_start_effects",
    "profiles_0": "profiles.tags",
    "postings_0": "postings.tags",
    "profiles_1": "profiles.audience_tags",
    "postings_1": "postings.audience_tags",
    "stars": "rating",
    "star_biases": "rating.biases",
    "star_kinds": "rating.audience_factors",
    "star_tastes": "rating.opinion_factors",
    "star_neighbours": "rating.neighbours",
    "star_effects": "rating.tag_effects",
}
_PARAMETERS = {
    "tags_ridge": 3.0,
    "audience_tags_ridge": 8.0,
    "mlt_neighbours": 20,
    "solver_steps": 10,
    "solver_tolerance": 1e-4,
    "least_cold_audience": 0.2,
    "tag_count_limit": 3.0,
    "neighbour_shrinkage": 0.5,
    "drift_half_life": 8.0,
    "drift_shrinkage": 2.0,
    "most_neighbours": 200,
    "fewest_neighbours": 20,
    "to_rated": 1.5,
    "to_unrated": 0.75,
    "table_budget": 20_000_000,
}


def dataset(version: Version, saved: Saved) -> Dataset:
    files = version.summary.files
    has_types = "events" in files and "event" in files["events"].columns
    lacking = {
        "integer_ids": [False, False],
        "event_types": None if has_types else [],
        "column_tags": CSR.empty(0, 0),
    }
    data = Dataset.from_saved({**lacking, **saved})
    if "tags" in files and version.summary.listed_tags:
        _, of_column = Tables(tags=version.table("tags"), summary=version.summary).tags_by_source()
        return data.with_column_tags(of_column)
    return data


def trained(parts: dict[str, Saved]) -> dict[str, Saved]:
    """Under today's names, and with the constants that were in the code then."""
    parts = {
        part: {_RENAMED.get(name, name): value for name, value in saved.items()}
        for part, saved in parts.items()
    }
    if "tag_weights" in (hybrid := parts.get("hybrid", {})):
        by_signal = hybrid["tag_weights"].swapaxes(0, 1).tolist()
        prior = hybrid["learned"]["prior"]
        parts["hybrid"] = {name: hybrid[name] for name in hybrid.keys() - {"tag_weights"}} | {
            "parameters": _PARAMETERS,
            "signal_weights": dict(zip(("tags", "audience_tags", "mlt"), by_signal, strict=True)),
            "prior_weights": prior | {"positives by tags": prior["fans by tags"]},
        }
    return parts


def kept_changes(version: Version, log: Log, ratings: pd.DataFrame | None) -> list[Change]:
    """The log's changes that the version holds: those for which `ratings` had no later row."""
    record = version.record
    changes = [
        change
        for number, change in log.read(after=record.discarded_through).items()
        if number <= record.applied_through
    ]
    if ratings is None:
        return changes
    data, of_ratings = Dataset.of(ratings, None, None), [c for c in changes if c.kind in OF_RATINGS]
    exported = data.ratings.built_time(
        data.users.positions([change.user for change in of_ratings]),
        data.items.positions([change.item for change in of_ratings]),
    )
    ours = np.array([change.time for change in of_ratings])
    lost = exported > ours if data.ratings.scale else exported >= ours
    if data.ratings.scale and len(stars := data.ratings.built.values) >= 3:
        least, most = plausible_range(*usual_range(stars), len(stars))
        lost |= np.array(
            [c.kind == "rating" and not least <= c.value <= most for c in of_ratings], bool
        )
    standing = [change for change, gone in zip(of_ratings, lost, strict=True) if not gone]
    return standing + [change for change in changes if change.kind not in OF_RATINGS]
