"""Loading a model into a new collection, checking it, and swapping it in."""

from collections.abc import Callable
from contextlib import closing, suppress

import numpy as np

from recsys import kernels
from recsys.cluster.solr import fields, filters, hybrid, scores
from recsys.cluster.solr.address import Address
from recsys.cluster.solr.alias import Alias
from recsys.cluster.solr.client import Client
from recsys.cluster.solr.collection import Collection, Document
from recsys.cluster.solr.documents import Documents
from recsys.engine import answer
from recsys.errors import EngineError
from recsys.progress import Progress
from recsys.requests import Recommend, Request, Similar
from recsys.store.live import Snapshot

TIMEOUT_SECONDS = 600.0
TOLERANCE = 1e-4
_ITEMS_PER_REQUEST = 1_000
_TAGS_PER_REQUEST = 20_000
_CHECKED_ITEMS = 8


def publish(
    now: Snapshot,
    url: str,
    shards: int | None,
    replicas: int | None,
    progress: Progress,
) -> str:
    """Returns the new collection's name. After a failure, the alias is where it was."""
    with closing(Client(Address.of(url), TIMEOUT_SECONDS)) as client:
        alias = Alias(client)
        layout, name = alias.layout(shards, replicas), alias.new_name()
        client.discover()
        documents = Documents(now)
        try:
            progress("Creating the collection", 0)
            alias.create(name, *layout)
            progress("Creating the collection", 1)
            for step, make, rows, size in (
                ("Loading items", documents.items, len(now.data.items), _ITEMS_PER_REQUEST),
                ("Loading tags", documents.tags, len(now.data.tags.terms), _TAGS_PER_REQUEST),
            ):
                for done in kernels.in_blocks(_loader(client, name, make), rows, size):
                    progress(step, done / max(rows, 1))
            manifest = [documents.manifest(name)]
            client.request(f"{name}/update", params={"commit": True}, json=manifest)
            progress("Checking", 0)
            _check(client, name, now, documents.count)
            progress("Checking", 1)
            alias.swap_in(name)
        except BaseException:
            with suppress(EngineError):  # the next publish sweeps
                alias.discard(name)
            raise
        with suppress(EngineError):
            alias.sweep(name)
    return name


def roll_back(url: str) -> str:
    """Returns the collection that is live now. The live one need not be in working order."""
    with closing(Client(Address.of(url), TIMEOUT_SECONDS)) as client:
        return Alias(client).roll_back()


def _loader(
    client: Client, name: str, make: Callable[[slice], list[Document]]
) -> Callable[[slice], int]:
    def load(rows: slice) -> int:
        client.request(f"{name}/update", json=make(rows))
        return int(rows.stop)

    return load


def _check(client: Client, name: str, now: Snapshot, count: int) -> None:
    """Every document is there, and items across the catalogue get the model's own answers."""
    found = client.select(name, {"q": filters.EVERYTHING, "rows": 0})["numFound"]
    if found != count:
        raise EngineError(f"Solr holds {found:,} of {count:,} documents; nothing was swapped in")
    data = now.data
    present = np.flatnonzero(~data.catalogue.removed)
    items = [str(data.items[at]) for at in present[:: len(present) // _CHECKED_ITEMS + 1]]
    collection = Collection.read(client, name, [fields.key(item) for item in items], fields.QUERIES)
    for item in items:
        similar = Similar(item, measure="mlt")
        top_k = collection.top_k(similar, [item])
        if len(data.tags.terms):
            _compare(scores.more_like_this(collection, top_k, [item], []), similar, now, item)
        if collection.manifest.has_related:
            found = scores.related(collection, top_k, [item])
            _compare(found, Similar(item, measure="related"), now, item)
        if collection.manifest.weighting:
            found = hybrid.recommend(collection, top_k, collection.entries([item]))
            _compare(found, Recommend(history=[item], method="hybrid"), now, item)


def _compare(found: list[Document], request: Request, now: Snapshot, item: str) -> None:
    values, expected = [each["value"] for each in found], answer(request, now).value["score"]
    if len(values) != len(expected) or not np.allclose(values, expected, TOLERANCE, TOLERANCE):
        raise EngineError(
            f"Solr's answer for the item {item!r} is not the model's; nothing was swapped in"
        )
