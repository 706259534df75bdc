"""Removals of ratings, items and users."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from recsys.data.changes import Change
from recsys.errors import UnknownIdError
from recsys.store.updates.draft import Draft
from recsys.store.updates.ratings import held_times
from recsys.tables.frames import TEXT
from recsys.tables.ids import id_text


def ratings(draft: Draft, source: Any) -> Iterator[Change]:
    data, table = draft.data, draft.snapshot.ids.pairs(source).astype(TEXT)
    times = np.fmax(held_times(draft, table)[0], draft.now)  # whatever the export's clock says
    for user, item, at in zip(table["user"], table["item"], times.tolist(), strict=True):
        if not draft.missing_ok:
            rated = data.ratings.histories(np.array([data.user(user)])).ratings.indices
            if data.item(item) not in rated:
                raise UnknownIdError(f"user {user!r} has no rating of item {item!r}")
        yield Change("remove_rating", user, item, None, at, draft.now)


def items(draft: Draft, source: Any) -> Iterator[Change]:
    for item in draft.snapshot.ids.ids(source, "item"):
        if not draft.missing_ok:
            draft.data.item(item)
        yield draft.change("remove_item", None, id_text(item))


def users(draft: Draft, source: Any) -> Iterator[Change]:
    for user in draft.snapshot.ids.ids(source, "user"):
        if not draft.missing_ok:
            draft.data.user(user)
        yield draft.change("remove_user", id_text(user), None)
