"""Figures for Prometheus: requests, summed over the workers, and the state of the model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

_BUCKETS = (0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)
_GAUGES = {
    "model_up": ("up", "Whether the model can be read."),
    "model_age_seconds": ("age_seconds", "The time since the build."),
    "data_age_seconds": ("data_age_seconds", "The age of the newest source."),
    "pending_changes": ("pending_changes", "Live changes since the build."),
    "last_rebuild_ok": ("last_rebuild_ok", "Whether the last build or rebuild succeeded."),
    "items": ("items", "Items that can be recommended."),
    "users": ("users", "Stored users."),
}


class _Gauges:
    def __init__(self, gauges: Iterable[Metric]) -> None:
        self.collect = lambda: gauges


class Metrics:
    def __init__(self) -> None:
        self._seconds = Histogram(
            "recsys_request_seconds",
            "The time that answers took.",
            ["method", "route", "status"],
            buckets=_BUCKETS,
            registry=None,
        )
        self._labelled = cache(self._seconds.labels)
        self._empty, self._fallback = (
            Counter(f"recsys_{kind}_answers", meaning, ["route"], registry=None)
            for kind, meaning in (
                ("empty", "Lists with nothing in them."),
                ("fallback", "Lists of popular items, for someone of whom nothing is known."),
            )
        )

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        self._labelled(method, route, status).observe(seconds)

    def count_list(self, route: str, results: Sequence[Mapping[str, Any]]) -> None:
        if not results:
            self._empty.labels(route).inc()
        elif results[0].get("fallback"):
            self._fallback.labels(route).inc()

    def text(self, info: Mapping[str, Any] | None) -> bytes:
        """`info` is None when the model cannot be read."""
        registry = CollectorRegistry()
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        own: list[Any] = [self._seconds, self._empty, self._fallback]
        for collector in [MultiProcessCollector(None)] if shared else own:
            registry.register(collector)
        facts = {**(info or {}), "up": info is not None}
        facts["last_rebuild_ok"] = (facts.get("last_rebuild") or {}).get("ok")
        gauges = [
            GaugeMetricFamily(f"recsys_{name}", meaning, float(facts[fact]))
            for name, (fact, meaning) in _GAUGES.items()
            if facts.get(fact) is not None
        ]
        registry.register(_Gauges(gauges))
        return generate_latest(registry)
