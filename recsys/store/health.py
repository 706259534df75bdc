"""What state a model is in."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from recsys.errors import ForeignIndexError
from recsys.index import LuceneIndex, bridge
from recsys.store.live import LiveModel


def info(model: LiveModel, check: bool = False) -> dict[str, Any]:
    """With `check`, first verify every byte of the current version, its index and the log."""
    snapshot = model.snapshot()
    version, data = snapshot.version, snapshot.data
    if check:
        version.verify(contents=True)
        model.log.check()
        if data.tags.tagged_items:
            # Another Lucene's index cannot be looked into, and is not used.
            with suppress(ForeignIndexError), LuceneIndex(version.index) as index:
                index.check()
    outcome = model.folder.last_build()
    scale = data.ratings.scale
    return {
        "version": version.path.name,
        "previous_version": model.folder.manifest().previous,
        "format_version": version.record.format,
        **ages(version.record.built_at, version.record.data_at),
        "pending_changes": snapshot.pending,
        "last_rebuild": outcome and {"at": _moment(outcome["at"]), "ok": outcome["ok"]},
        "bridge": bridge.name(),
        "users": len(data.users) - len(data.removed_users),
        "items": int(data.catalogue.listed.sum()),
        "built_ratings": len(data.ratings.built.indices),
        "built_tags": int(data.tags.built.values.sum()),
        "scale": None if scale is None else [scale.low, scale.high],
        "columns": data.catalogue.kinds,
        **version.settings.model_dump(),
        "measure": snapshot.model.default_measure,
    }


def ages(built_at: float, data_at: float) -> dict[str, Any]:
    return {
        "built_at": _moment(built_at),
        "age_seconds": round(time.time() - built_at),
        "data_at": _moment(data_at),
        "data_age_seconds": round(time.time() - data_at),
    }


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
