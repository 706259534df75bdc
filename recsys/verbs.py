"""Each request as a Python method, for whatever can answer one: a model's folder, or Solr."""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import pandas as pd

from recsys import requests
from recsys.engine import Answer, Batch
from recsys.errors import IgnoredItemsWarning
from recsys.requests import Request, options_of
from recsys.tables.frames import frame
from recsys.tables.ids import Id

Options = ParamSpec("Options")
Result = TypeVar("Result")


def _verb(
    request: Callable[Options, Request], returns: type[Result]
) -> Callable[Concatenate["Verbs", Options], Result]:
    """A method with the request's own signature, types and descriptions."""

    def verb(self: "Verbs", /, *arguments: Options.args, **keywords: Options.kwargs) -> Any:
        value, ignored = self.answer(request(*arguments, **keywords))
        if returns is pd.DataFrame and isinstance(value, dict):
            value = frame(value)
        if ignored:
            listed = ", ".join(map(repr, ignored[:10])) + ", …" * (len(ignored) > 10)
            warnings.warn(f"ignored unknown items: {listed}", IgnoredItemsWarning, stacklevel=2)
            getattr(value, "attrs", {})["ignored"] = ignored
        return value

    options = options_of(request)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    typed = [
        parameter.replace(annotation=options[name].type)
        for name, parameter in inspect.signature(request).parameters.items()
    ]
    described = "".join(f"\n    {name}: {option.help}" for name, option in options.items())
    verb.__name__ = verb.__qualname__ = requests.verb_name(request)
    verb.__doc__ = f"{inspect.getdoc(request)}\n\nArgs:{described}"
    verb.__annotations__ = {one.name: one.annotation for one in typed} | {"return": returns}
    cast(Any, verb).__signature__ = inspect.Signature([own, *typed], return_annotation=returns)
    return verb


class Verbs(ABC):
    similar = _verb(requests.Similar, pd.DataFrame)
    recommend = _verb(requests.Recommend, pd.DataFrame)
    rank = _verb(requests.Rank, pd.DataFrame)
    audience = _verb(requests.Audience, pd.DataFrame)
    popular = _verb(requests.Popular, pd.DataFrame)
    predict = _verb(requests.Predict, float)
    explain = _verb(requests.Explain, pd.DataFrame)
    search = _verb(requests.Search, pd.DataFrame)
    similar_users = _verb(requests.SimilarUsers, pd.DataFrame)
    item = _verb(requests.Item, cast(type[dict[str, Any]], dict[str, object]))
    term_vector = _verb(requests.TermVector, dict[str, int])
    find = _verb(requests.Find, cast(type[Id], Id))
    recommend_batch = _verb(requests.RecommendBatch, Batch)
    similar_batch = _verb(requests.SimilarBatch, Batch)
    predict_batch = _verb(requests.PredictBatch, Batch)
    update = _verb(requests.Update, int)
    info = _verb(requests.Info, cast(type[dict[str, Any]], dict[str, object]))

    @abstractmethod
    def answer(self, request: Request) -> Answer:
        """What the verbs do, with a list as plain columns.

        Args:
            request: One of `recsys.requests`.
        """

    @abstractmethod
    def close(self) -> None:
        """Let go of files and connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
