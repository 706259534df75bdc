"""The libraries that only some users install."""

from collections.abc import Iterator
from contextlib import contextmanager

from recsys.errors import EngineError


@contextmanager
def from_extra(name: str) -> Iterator[None]:
    """Around the imports that an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EngineError(
            f"{error.name} is not installed: run `pip install '.[{name}]'` in the checkout"
        ) from error
