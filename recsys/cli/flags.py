"""A request's options as flags, and what people type after them."""

import os
import re
from collections.abc import Callable, Mapping
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from recsys.cli.options import Command, cells, with_flags
from recsys.cli.output import say
from recsys.errors import AmbiguousTitleError, UnknownIdError
from recsys.methods import registry
from recsys.query.rules import named_numbers
from recsys.recommender import Recommender
from recsys.requests import options_of
from recsys.tables.id_lists import Role
from recsys.tables.ids import UNKNOWN

_FILE = re.compile(r".+\.(csv|tsv|txt|dat|parquet|jsonl?|ndjson|xlsx?|ods|gz)", re.IGNORECASE)


class Typed(NamedTuple):
    """Reads what was typed for a model."""

    rec: Recommender
    encoding: str | None = None
    may_be_empty: bool = False  # is there an answer even if no item of a basket is known?

    def options(self, request: type, flags: Mapping[str, Any]) -> dict[str, Any]:
        options = options_of(request)
        readers = {name: _FORMS.get(options[name].form, _AS_TYPED).read for name in flags}
        return {name: readers[name](self, flags[name]) for name in flags if flags[name] is not None}

    def ids(self, values: list[str], role: Role) -> list[Any]:
        """Each of `values` is ids with commas between, or a file of them."""
        now = self.rec.snapshot()
        known = now.data.users if role == "user" else now.data.items
        reader = now.ids.with_encoding(self.encoding) if self.encoding else now.ids
        ids: list[Any] = []
        for value in values:
            is_file = os.path.exists(value) or _FILE.fullmatch(value)  # noqa: PTH110  (any length)
            if is_file and known.position(value) == UNKNOWN:
                ids += reader.ids(Path(value), role).tolist()
            else:
                ids += cells(value)
        return ids

    def basket(self, typed: list[str], find: Callable[[str], Any] | None = None) -> list[Any]:
        """Items by id or title. An unknown one is left out, with a message."""
        found, errors = [], []
        for text in typed:
            try:
                found.append((find or self.rec.find)(text))
            except AmbiguousTitleError:
                raise
            except UnknownIdError as error:
                errors.append(error)
        if errors and not found and not self.may_be_empty:
            raise errors[0]
        for unknown in errors:
            say(f"ignored: {unknown}")
        return found

    def history(self, text: str) -> Any:
        def entry(cell: str) -> tuple[Any, str | None]:
            name, equals, value = cell.rpartition("=")
            if equals and self.rec.snapshot().data.find_items([cell])[0] == UNKNOWN:
                return self.rec.find(name), value
            return self.rec.find(cell), None

        entries = self.basket(cells(text), entry)
        is_rated = any(value is not None for _, value in entries)
        return dict(entries) if is_rated else [item for item, _ in entries]


def read_numbers(option: str, texts: list[str]) -> dict[str, float]:
    """A boost's filter may hold commas."""
    return named_numbers(texts if option == "boost" else chain(*map(cells, texts)), option)


class _Form(NamedTuple):
    type: Any
    hint: str = ""
    read: Callable[[Typed, Any], Any] = lambda typed, value: value


_IDS, _AS_TYPED = "Ids with commas between, or a file of them.", _Form(str)
_FORMS = {
    "length": _Form(int),
    "items": _Form(list[str], _IDS, lambda typed, values: typed.ids(values, "item")),
    "users": _Form(list[str], _IDS, lambda typed, values: typed.ids(values, "user")),
    "basket": _Form(list[str], "An id or a title; repeat it for more.", Typed.basket),
    "history": _Form(str, "As 77=5,141=4.5, or as 77,141.", Typed.history),
    "tags": _Form(str, "With commas between.", lambda typed, text: cells(text)),
    "names": _Form(
        list[str], "With commas between.", lambda _, texts: [*chain(*map(cells, texts))]
    ),
    "limits": _Form(
        list[str], "As brand=2,category=3.", lambda _, texts: read_numbers("limit_per", texts)
    ),
    "factors": _Form(
        list[str], "As on_sale:true=2; repeatable.", lambda _, texts: read_numbers("boost", texts)
    ),
    "method": _Form(str, "One of {methods}."),
    "measure": _Form(str, "One of {measures}."),
    **dict.fromkeys(("pairs", "rows", "columns", "tagging"), _Form(Path, "A file.")),
}


def with_options(request: type, *own: str) -> Callable[[Command], Command]:
    """Give a command that takes `**flags` one for each option of `request`, but its `own`."""
    names = {"methods": registry.entries(), "measures": registry.measure_names()}
    flags = {}
    for name, option in options_of(request).items():
        if name not in own and option.form != "python":
            form = (
                _Form(option.type) if option.form == "plain" else _FORMS.get(option.form, _AS_TYPED)
            )
            hint = form.hint.format(**{kind: ", ".join(each) for kind, each in names.items()})
            spellings = [f"--{name.replace('_', '-')}", *["-n"] * (name == "n")]
            flag = typer.Option(*spellings, help=f"{option.help} {hint}")
            flags[name] = Annotated[form.type | None, flag], option.default
    return lambda command: with_flags(command, flags)
