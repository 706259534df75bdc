"""The routes, and their description for OpenAPI."""

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from recsys import requests
from recsys.methods import registry
from recsys.web import responses
from recsys.web.calls import Call, schema_of

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_ONLY_IN_A_PATH_OR_BODY = ("history", "user", "similar_to")


class Route(NamedTuple):
    method: str
    path: str
    request: type
    respond: Callable[[Call, responses.View], Any]

    @property
    def pattern(self) -> re.Pattern[str]:
        """An id may hold slashes."""
        return re.compile(_PLACEHOLDER.sub(r"(?P<\1>.*)", self.path))


# The first route that matches answers, so the busiest lead, and /predictions/ comes before the
# routes whose last word could be an item's id.
ROUTES = [
    Route(*address.split(), request, respond)  # type: ignore[call-arg, arg-type]
    for address, request, respond in (
        ("GET /items/{similar_to}/explanations/{item}", requests.Explain, responses.explanation),
        ("GET /items/{item}/similar", requests.Similar, responses.page),
        ("GET /users/{user}/predictions/{item}", requests.Predict, responses.prediction),
        ("GET /users/{user}/explanations/{item}", requests.Explain, responses.explanation),
        ("GET /users/{user}/recommendations", requests.Recommend, responses.page),
        ("POST /recommendations", requests.Recommend, responses.page),
        ("POST /rank", requests.Rank, responses.page),
        ("POST /similar", requests.Similar, responses.page),
        ("POST /predictions", requests.Predict, responses.prediction),
        ("POST /explanations", requests.Explain, responses.explanation),
        ("GET /popular", requests.Popular, responses.page),
        ("POST /popular", requests.Popular, responses.page),
        ("GET /search", requests.Search, responses.page),
        ("POST /search", requests.Search, responses.page),
        ("GET /find", requests.Find, responses.found),
        ("GET /items/{item}/term-vector", requests.TermVector, responses.term_vector),
        ("GET /items/{item}/audience", requests.Audience, responses.page),
        ("POST /audience", requests.Audience, responses.page),
        ("GET /items/{item}", requests.Item, responses.item),
        ("POST /item", requests.Item, responses.item),
        ("GET /users/{user}/similar", requests.SimilarUsers, responses.page),
        ("POST /similar-users", requests.SimilarUsers, responses.page),
        ("POST /batch/recommendations", requests.RecommendBatch, responses.batch_part),
        ("POST /batch/similar", requests.SimilarBatch, responses.batch_part),
        ("POST /batch/predictions", requests.PredictBatch, responses.batch_part),
        ("POST /update", requests.Update, responses.saved),
        ("GET /info", requests.Info, responses.info),
        ("GET /health", requests.Info, responses.health),
    )
]
ALWAYS_ABOUT_USERS = (
    requests.Audience,
    requests.SimilarUsers,
    requests.RecommendBatch,
    requests.PredictBatch,
)


def openapi(root: str) -> dict[str, Any]:
    """`root` is where the application is mounted."""
    shapes: dict[Any, Any] = {
        each.respond: each.respond.__annotations__["return"] for each in ROUTES
    }
    shapes[None] = responses.Problem
    schemas, components = TypeAdapter.json_schemas(
        [(key, "serialization", TypeAdapter(shape)) for key, shape in shapes.items()],
        ref_template="#/components/schemas/{model}",
    )
    problem = _json("`error` says what is wrong.", schemas[None, "serialization"])
    figures = {"summary": "Figures for Prometheus.", "responses": {"200": {"description": "Text."}}}
    paths: dict[str, Any] = {"/metrics": {"get": figures}}
    for route in ROUTES:
        answer = _json("The answer.", schemas[route.respond, "serialization"])
        paths.setdefault(route.path, {})[route.method.lower()] = {
            "summary": str(inspect.getdoc(route.request)).partition("\n")[0],
            "responses": {"200": answer, "4XX": problem, "503": problem},
            **_what_to_send(route),
        }
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "recsys", "version": "1"},
        "servers": [{"url": root or "/"}],
        "paths": paths,
        "components": {
            "schemas": components["$defs"],
            "securitySchemes": {"read_token": bearer, "write_token": bearer},
        },
    }


def _what_to_send(route: Route) -> dict[str, Any]:
    schema, in_path = schema_of(route.request).model_json_schema(), _PLACEHOLDER.findall(route.path)
    fields = schema["properties"]
    for name, choices in (("method", registry.entries()), ("measure", registry.measure_names())):
        if name in fields:
            fields[name]["anyOf"][0]["enum"] = list(choices)
    tokens: list[Any] = [{"write_token" if route.request is requests.Update else "read_token": []}]
    if "user" not in in_path and route.request not in (*ALWAYS_ABOUT_USERS, requests.Update):
        tokens.append({})
    if route.method == "POST":
        return {
            "security": tokens,
            "requestBody": _json("The options.", schema) | {"required": True},
        }
    parameters = [
        {
            "name": name,
            "in": "path" if name in in_path else "query",
            "required": name in (*in_path, *schema.get("required", ())),
            "description": field["description"],
            "schema": {"type": "string"} if name in in_path else _in_a_url(field),
        }
        for name, field in fields.items()
        if name in in_path or name not in _ONLY_IN_A_PATH_OR_BODY
    ]
    return {"security": tokens, "parameters": parameters}


def _in_a_url(field: dict[str, Any]) -> dict[str, Any]:
    """There a dict is a list of `name=value`."""
    schema = field.get("anyOf", [field])[0]
    return {"type": "array", "items": {"type": "string"}} if schema["type"] == "object" else schema


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
