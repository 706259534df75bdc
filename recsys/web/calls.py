"""A request as HTTP spells it: in a URL or in JSON, and within the caps.

A verb reads text in place of a table as the name of a file, so no such form takes text.
"""

from functools import cache
from typing import Annotated, Any, NamedTuple
from urllib.parse import parse_qsl, unquote

import starlette.requests
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, create_model
from starlette.exceptions import HTTPException

from recsys.errors import InputError
from recsys.query.rules import named_numbers
from recsys.requests import options_of, verb_name
from recsys.web import caps

_Id = str | int | float
_FEW, _MANY = Field(max_length=caps.HISTORY_SIZE), Field(max_length=caps.LISTED_IDS)
_NAMES = Field(max_length=caps.COLUMNS)
_Query = Annotated[str, Field(max_length=caps.QUERY_LENGTH)]
_Ids = Annotated[list[_Id], _MANY, Field(strict=True)]
_Cell = str | bool | int | float | list[str] | None
_Rows = list[dict[str, _Cell] | list[_Id | None]]
_FORMS: dict[str, Any] = {
    "length": Annotated[int, Field(ge=0, le=caps.PAGE_LENGTH)],
    "id": _Id,
    "basket": _Id | Annotated[list[_Id], _FEW],
    "tags": Annotated[list[str], _FEW],
    "history": Annotated[dict[str, float | None], _FEW]
    | Annotated[list[_Id], _FEW]
    | Annotated[list[tuple[_Id, float | None]], _FEW, AfterValidator(dict)],
    "query": _Query,
    "names": Annotated[list[_Query], _NAMES] | _Query,
    "limits": Annotated[dict[_Query, int], _NAMES],
    "factors": Annotated[dict[_Query, float], Field(max_length=caps.BOOSTS)],
    "method": str,
    "measure": str,
    "items": _Ids,
    "users": _Ids,
    "pairs": Annotated[list[tuple[_Id, _Id]], _MANY],
    "rows": _Rows,
    "columns": dict[str, dict[str, _Cell]] | _Rows,
    "tagging": dict[str, list[str]] | _Rows,
}
_REPEATED = ("items", "users", "tags")  # the forms whose name a URL repeats for each value
_WITH_COMMAS, _WITH_NUMBERS = ("names", "limits"), ("limits", "factors")
_CURSOR = Field(
    "",
    pattern="^([A-Za-z0-9_-]{8})*$",
    max_length=8 * caps.PAGING_DEPTH,
    description="The `next` of the page before.",
)
_START = Field(0, ge=0, description="The `next_start` of the part before.")


class Call(NamedTuple):
    request: Any
    cursor: str = ""
    start: int = 0


@cache
def schema_of(request: type) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, option in options_of(request).items():
        if option.form != "python":
            kind = option.type if option.form == "plain" else _FORMS[option.form]
            if option.required or isinstance(option.default, int | float | str):
                default = ... if option.required else option.default
                fields[name] = kind, Field(default, description=option.help)
            else:
                fields[name] = kind | None, Field(None, description=option.help)
    if verb_name(request).endswith("_batch"):
        fields["start"] = int, _START
    elif "n" in fields:
        fields["cursor"] = str, _CURSOR
    settings = ConfigDict(extra="forbid", allow_inf_nan=False)
    return create_model(request.__name__, __config__=settings, **fields)


async def read(request: type, http: starlette.requests.Request) -> Call:
    try:
        if http.scope["method"] != "POST":
            given = schema_of(request).model_validate(_parameters(request, http))
        elif http.scope["query_string"]:
            raise InputError("a POST takes its options in the JSON body, not in the URL")
        else:
            given = schema_of(request).model_validate_json(await _body(http), strict=True)
    except ValidationError as error:
        raise InputError(_one_line(error)) from None
    options = given.__dict__
    cursor, start = options.pop("cursor", ""), options.pop("start", 0)
    return Call(request(**options), cursor, start)


def _parameters(request: type, http: starlette.requests.Request) -> dict[str, Any]:
    given: dict[str, Any] = {name: unquote(id) for name, id in http.scope["ids"].items()}
    options = options_of(request)
    for name, value in parse_qsl(http.scope["query_string"].decode("latin-1"), True):
        form = options[name].form if name in options else None
        if form in _WITH_COMMAS or form in _WITH_NUMBERS:
            values = [*filter(None, value.split(","))] if form in _WITH_COMMAS else [value]
            if form in _WITH_NUMBERS:
                given.setdefault(name, {}).update(named_numbers(values, name))
            else:
                given.setdefault(name, []).extend(values)
        elif form in _REPEATED:
            if "," in value:
                raise InputError(
                    f"repeat {name} for each value, as in {name}=1&{name}=2; "
                    "POST a value that holds a comma"
                )
            given.setdefault(name, []).append(value)
        elif name in given:
            raise InputError(f"{name[:40]!r} is given twice")
        else:
            given[name] = value
    return given


async def _body(http: starlette.requests.Request) -> bytearray:
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > caps.BODY_BYTES:
            raise HTTPException(413, f"a request's body holds at most {caps.BODY_BYTES:,} bytes")
    return body


def _one_line(error: ValidationError) -> str:
    """Where a field has several forms, the complaint of the form that came nearest."""
    problems = error.errors(include_url=False, include_input=False)
    problem = max(problems, key=lambda one: (len(one["loc"]), not one["type"].endswith("_type")))
    field = str(problem["loc"][0])[:40] if problem["loc"] else "the body"
    if problem["type"] == "extra_forbidden":
        return f"unknown option {field!r}"
    return f"{field}: {problem['msg']}"
