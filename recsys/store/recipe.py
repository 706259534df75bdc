"""What a model is built from: its sources and options, from the call and from recsys.toml."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from recsys.errors import InputError
from recsys.methods.settings import Settings
from recsys.store.version import TABLES
from recsys.tables import databases
from recsys.tables.databases import is_database, without_password
from recsys.tables.options import ReadOptions
from recsys.tables.sources import find_sources

CONFIG = "recsys.toml"
SOURCES = (*TABLES, "tag_names")
OPTIONS = Settings.model_fields | ReadOptions.model_fields

Options = TypeVar("Options", bound=BaseModel)


@dataclass(frozen=True)
class Recipe:
    folder: str | None = None
    sources: Mapping[str, Any] = field(default_factory=dict)  # None: it was a DataFrame
    options: Mapping[str, Any] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)  # recsys.toml as it was last read

    def updated(
        self,
        folder: str | os.PathLike[str] | None,
        sources: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> Recipe:
        """With what a caller names now. A new folder replaces all earlier sources."""
        if is_database(folder):
            raise InputError("a database's URL goes in --ratings, --tags or --items, with a query")
        sources = {**sources, "tag_names": options.get("tag_names")}
        options = {name: options[name] for name in options.keys() - {"tag_names"}}
        _check_names(options, "")
        named = {name: _absolute(source) for name, source in sources.items() if source is not None}
        recipe = self if folder is None else Recipe(_absolute(folder), {}, self.options)
        return replace(
            recipe, sources={**recipe.sources, **named}, options={**self.options, **options}
        )

    def configured(self) -> Recipe:
        """With what the recsys.toml beside the data says now, if there is one."""
        files = [source for source in self.sources.values() if is_path(source)]
        folders = [Path(self.folder)] if self.folder else [Path(file).parent for file in files]
        found = [folder / CONFIG for folder in folders if (folder / CONFIG).is_file()]
        recipe = replace(self, config=_read_config(found[0])) if found else self
        recipe._checked(Settings)  # before any large file is read
        return recipe

    def all_sources(self) -> dict[str, Any]:
        """A folder is searched for the usual names, unless its recsys.toml names files."""
        configured = {name: self.config[name] for name in SOURCES if name in self.config}
        if self.folder and not configured:
            configured = {
                name: str(path) for name, path in find_sources(self.folder, self.sources).items()
            }
        sources = configured | dict(self.sources)
        # A query with no source of its own goes to the others' database.
        urls = [source for source in sources.values() if is_database(source)]
        options = self.read_options
        for name in TABLES:
            if getattr(options, f"{name}_query") and name not in sources:
                if not urls:
                    raise InputError(f"--{name}-query needs a database's URL in --{name}")
                sources[name] = urls[0]
        return sources

    @property
    def settings(self) -> Settings:
        return self._checked(Settings)

    @property
    def read_options(self) -> ReadOptions:
        return self._checked(ReadOptions)

    def to_json(self) -> dict[str, Any]:
        files = {
            name: _storable(source) if isinstance(source, str) else None
            for name, source in self.sources.items()
        }
        checked = self.settings.model_dump() | self.read_options.model_dump()
        options = {name: checked[name] for name in self.options}
        config = {**self.config} | {
            name: _storable(self.config[name]) for name in self.config.keys() & SOURCES
        }
        return {"folder": self.folder, "sources": files, "options": options, "config": config}

    def _checked(self, model: type[Options]) -> Options:
        given = {**self.config, **self.options}
        try:
            return model(**{name: given[name] for name in model.model_fields if name in given})
        except ValidationError as error:
            problem = error.errors()[0]
            name, reason = (
                problem["loc"][0],
                problem["msg"].removeprefix("Input ").removeprefix("Value error, "),
            )
            raise InputError(
                f"the option {name} cannot be {problem['input']!r}: {reason}"
            ) from None


def is_path(source: object) -> bool:
    return isinstance(source, str) and not is_database(source)


def _absolute(source: Any, folder: Path = Path()) -> Any:
    if is_database(source):
        return databases.absolute(str(source), folder)
    if isinstance(source, str | os.PathLike):
        return str((folder / Path(source).expanduser()).absolute())
    return source


def _storable(source: str) -> str:
    return without_password(source) if is_database(source) else source


def _read_config(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    config = {name.replace("-", "_"): value for name, value in written.items()}
    _check_names({name: None for name in config if name not in SOURCES}, f" in {path}")
    return config | {
        name: _absolute(str(config[name]), path.parent) for name in SOURCES if name in config
    }


def _check_names(options: Mapping[str, Any], place: str) -> None:
    for name in options.keys() - OPTIONS.keys():
        near = get_close_matches(name, [*OPTIONS, *TABLES], n=1)
        hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(OPTIONS)}"
        raise InputError(f"unknown option {name!r}{place}; {hint}")
