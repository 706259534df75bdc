"""The libraries that only some users install."""

from collections.abc import Iterator
from contextlib import contextmanager

from recsys.errors import EngineError


@contextmanager
def from_extra(name: str | None) -> Iterator[None]:
    """Around the imports that an extra provides or, with None, that recsys itself requires."""
    try:
        yield
    except ModuleNotFoundError as error:
        missing = str(error.name).partition(".")[0]
        raise EngineError(f"{missing} is not installed: run `{_command(name, missing)}`") from error


def _command(extra: str | None, module: str) -> str:
    """It names the libraries themselves, as a user with a wheel has no checkout to install from."""
    from importlib.metadata import requires

    needs = [line.replace('"', "'").partition(";") for line in requires("recsys") or ()]
    if extra is None:
        wanted = [library for library, _, _ in needs if library.startswith(module)]
    else:
        wanted = [library for library, _, marker in needs if f"extra == '{extra}'" in marker]
    return "pip install " + " ".join(f'"{library.strip()}"' for library in wanted)
