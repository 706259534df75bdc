"""Every method by its name: what it needs, its measures, and how it is trained and loaded."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, cast

from recsys.errors import InputError

if TYPE_CHECKING:
    from recsys.data.dataset import Saved
    from recsys.methods.model import Model
    from recsys.methods.protocol import Method, Similarity
    from recsys.progress import Progress

taken = {"data", "popularity", "event_keys"}
"""The names of a model's other arrays, and of the built-in methods and measures."""


@dataclass(frozen=True)
class Entry:
    """One method. `register` takes these fields."""

    name: str
    """What `method=` and `--method` call it."""
    load: Callable[..., Method]
    """Makes it from a `Model`, and from a measure if it has `measures`."""
    needs: Literal["tags", "ratings"] | None = None
    """What a model must hold for it to answer."""
    measures: tuple[str, ...] = ()
    """The measures that it takes, the default first."""
    similarity: Callable[..., Similarity] | None = None
    """Makes what `similar` compares items by, from the same arguments as `load`."""
    train: Callable[[Model, Progress], Saved] | None = None
    """Makes arrays to save as `model.trained[name]`, if this is the model's default method."""
    public: bool = False
    """Whether it shows nothing of single users, so that it needs no token over HTTP."""
    static: bool = False
    """Whether it stays as it is until tags change. Otherwise every live change loads it anew."""
    fast: bool = False
    """Whether it answers from a table, quickly enough for the service's event loop."""
    fast_similarity: bool = False
    """Whether its similarity does, though the method does not."""
    compared: bool = True
    """Whether `evaluate` compares it when no method is named."""


registered: dict[str, Entry] = {}


def register(name: str, load: Callable[..., Method], **fields: object) -> None:
    """Add a method, which then works in every verb, in batches, over HTTP and in `evaluate`.

    Args:
        name: Lower-case letters, digits and dashes.
        load: Makes the method from a `Model`.
        fields: The other fields of `Entry`, such as `needs="ratings"`.
    """
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
        raise InputError(f"a method's name has lower-case letters, digits and dashes, not {name!r}")
    if not callable(load):
        raise InputError(f"the method {name} has no implementation")
    if name in taken:
        raise InputError(f"the name {name} is taken")
    registered[name] = Entry(name, load, **cast(Any, fields))


def entries() -> dict[str, Entry]:
    _import_plugins()
    return registered


def named(method: object) -> Entry:
    check_name("method", method, entries())
    return registered[str(method)]


def comparing_items(measure: object) -> Entry:
    """The method whose similarity has this name."""
    owners = {}
    for entry in entries().values():
        for name in (entry.measures or [entry.name]) if entry.similarity else ():
            if name == measure:
                return entry
            owners[name] = entry
    raise InputError(f"unknown measure: {measure!r}; choose from {', '.join(owners)}")


def check_name(kind: str, name: object, choices: Iterable[str]) -> None:
    if name not in (choices := list(choices)):
        raise InputError(f"unknown {kind}: {name!r}; choose from {', '.join(choices)}")


def measure_names() -> list[str]:
    compare = [entry for entry in entries().values() if entry.similarity or entry.measures]
    return list({name: None for entry in compare for name in entry.measures or [entry.name]})


@cache
def _import_plugins() -> None:
    """So that the command line and the service's workers know a user's methods too."""
    for module in os.environ.get("RECSYS_PLUGINS", "").replace(",", " ").split():
        try:
            import_module(module)
        except ImportError as error:
            raise InputError(f"cannot import {module}, named in RECSYS_PLUGINS: {error}") from error
