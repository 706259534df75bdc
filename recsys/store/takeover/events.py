"""Live events: an export takes over as many as it has gained.

A site and its export differ in clock, zone and precision, so their events are matched by counting.
Times serve only to compare one export with the next, which shows what a rolling window or a
refund has taken out.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from recsys.store.takeover.exports import Exports, Pairs
from recsys.tables.frames import TEXT
from recsys.tables.model import Tables
from recsys.tables.ratings import event_weights

_SLOT = ["pair", "is_return", "type"]
_SAMPLE = 10_000
_ZONES = 26 * 3600  # how far apart two clocks can be
_NOISE = 1e-9


def standing(
    live: pd.DataFrame,
    emptied: pd.Series,
    pairs: Pairs,
    exports: Exports,
    weights: Mapping[str, float],
) -> pd.DataFrame:
    """`live` without the events that are taken over. The `emptied` pairs start from nothing."""
    # A removal that stands hides the export's rows, so the events after it must stand too.
    hidden = live["pair"].isin(live.loc[live["kind"] == "remove_rating", "pair"])
    ours = live[(live["kind"] == "event") & ~hidden]
    if ours.empty:
        return live
    was, now = (_rows(tables, pairs, weights) for tables in (exports.last, exports.new))
    if "type" not in _table(exports.last) or "type" not in _table(exports.new):
        was, now, ours = (rows.assign(type="") for rows in (was, now, ours))
    was = was[~was["pair"].isin(emptied)]

    settled = _were_exported(ours, was)
    if ours["early"].any():
        settled |= ours["early"] & (ours["received"] <= exports.covers_until("ratings"))
    waiting = ours[~settled & ~ours["early"]]
    matched = waiting.loc[_matched(waiting, _gains(was, now, exports))]
    live = live.assign(early=live["early"] | live.index.isin(matched.index))
    return live.drop(ours.index[settled].union(matched.index[~matched["after"]]))


def _table(tables: Tables) -> pd.DataFrame:
    rows = tables.event_rows()
    return pd.DataFrame({"user": [], "item": [], "count": []}) if rows is None else rows


def _rows(tables: Tables, pairs: Pairs, weights: Mapping[str, float]) -> pd.DataFrame:
    rows = pairs.rows_of(_table(tables))
    values = event_weights(rows, weights)
    rows = rows.reindex(columns=["pair", "type", "timestamp"]).astype({"type": TEXT})
    return rows.assign(is_return=values < 0, size=np.abs(values))


def _were_exported(ours: pd.DataFrame, was: pd.DataFrame) -> pd.Series:
    """An event may arrive after a rebuild that had it already. Then its stated time tells."""

    def identities(rows: pd.DataFrame, is_return: pd.Series, times: pd.Series) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([rows["pair"], is_return, rows["type"], times // 1])

    exported = identities(ours, ours["value"] < 0, ours["time"]).isin(
        identities(was, was["is_return"], was["timestamp"])
    )
    return ours["fresh"] & (ours["time"] != ours["received"]) & exported


def _gains(was: pd.DataFrame, now: pd.DataFrame, exports: Exports) -> pd.Series:
    """The weight that the new export has gained, by `_SLOT`. A deleted row counts as a return."""
    before, after = (_table(tables).get("timestamp") for tables in (exports.last, exports.new))
    by = _SLOT
    if before is not None and after is not None:
        overlap = before[before >= after.min()]
        overlap = overlap.iloc[:: len(overlap) // _SAMPLE + 1]
        if 2 * after[after.isin(overlap)].nunique() >= overlap.nunique():
            by = [*_SLOT, "timestamp"]
        else:  # the export has changed how it writes times
            was = was[was["timestamp"] >= after.min() - _ZONES]
    change = (
        pd.concat([now, was.assign(size=-was["size"])]).groupby(by, as_index=False)["size"].sum()
    )
    deleted = change[(change["size"] < 0) & ~change["is_return"]].assign(is_return=True)
    gained = pd.concat([change[change["size"] > 0], deleted])
    return gained["size"].abs().groupby([gained[name] for name in _SLOT]).sum()


def _matched(ours: pd.DataFrame, gains: pd.Series) -> list[int]:
    """The oldest events that the gains pay for. One with no type may be of any, and comes last."""
    left: dict[tuple[int, bool], dict[str, float]] = defaultdict(dict)
    for (pair, is_return, type), size in gains.items():
        left[pair, is_return][type] = size
    ours = ours[ours["pair"].isin(gains.index.get_level_values("pair"))]
    ours = ours.sort_values("type", key=pd.isna, kind="stable")
    matched = []
    for row, pair, type, value in ours[["pair", "type", "value"]].itertuples():
        sizes = left[pair, value < 0]
        for name in sizes if pd.isna(type) else [type]:
            if sizes.get(name, 0) > _NOISE:
                sizes[name] -= abs(value)
                matched.append(row)
                break
    return matched
