"""Where reading every row as plain interest could turn a dislike into a like, the build asks."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from recsys.errors import InputError
from recsys.tables.cells import matches, texts
from recsys.tables.schema import plain
from recsys.tables.sheet import Sheet, shown

_SAMPLE = 5_000
_NO_VERDICT = re.compile(
    r"(^|id|no|nr|num|number|code|key|index|indexlevel\d|unnamed\d*|year|month|week|day|dow|hour"
    r"|age|size|zip|phone|lat|lon|lng|latitude|longitude|position|page|date|stamp)$"
    r"|price|total|cost|amount|discount|tax|shipping|revenue|sales|profit|zip|postal"
)
_VERDICT = re.compile(r"rating|score|stars|vote|like|thumb|recommend|favou?r|feedback|eventvalue")
_YES_OR_NO = re.compile(rf"{_VERDICT.pattern}|positive|label|click|watch|bought|purchase|convert")
_DISLIKES = r"dis.?liked?|thumbs?.?down|down.?voted?|not.?(interested|recommended)|hide|hated?"
_EVENTS = (
    rf"(?i)^({_DISLIKES}|(page.?)?view(ed)?|pv|click(ed)?|purchased?|buy|(add.?to.?)?cart|liked?"
    r"|read|star|play|skip|watch(ed)?|fav|thumbs?.?up|up.?voted?|up|down|positive|negative|recommended)$"
)
_SMALL, _NUMBER = r"^-?(\d\d?|100)([.,]\d+)?$", r"^-?\d{1,7}([.,]\d+)?$"


def refuse_telling_columns(sheet: Sheet, of_export: bool) -> None:
    """A live event may carry any other fields, as long as it has a count or a type."""
    has_details = "count" in sheet or "event" in sheet
    if sheet.options.events or sheet.options.rating_column or (has_details and not of_export):
        return
    for name, cells in sheet.others():
        if name in sheet.used or pa.types.is_nested(cells.type):
            continue
        sample = texts(cells.take(np.arange(0, len(cells), len(cells) // _SAMPLE + 1)))
        filled = matches(sample, ".")
        has_blanks, sample = not filled.all(), sample.filter(filled)
        if len(sample) and (advice := _advice(sheet, name, sample, has_blanks, of_export)):
            raise InputError(
                f"{sheet.grid.source}: the column {shown(name)} may hold {advice}, "
                f"or ignore it with --ignore-columns {shown(name)} or --events"
            )


def refuse_dislikes_as_interest(sheet: Sheet, types: Sequence[str]) -> None:
    weights = {name: -1 if re.fullmatch(_DISLIKES, name) else 1 for name in types}
    if -1 in weights.values() and not sheet.options.event_weights:
        listed = ",".join(f"{name}={weight}" for name, weight in weights.items())
        raise InputError(
            f"{sheet.grid.source}: some events look like dislikes; say what each means, "
            f"as with --event-weights {listed!r}"
        )


def _advice(
    sheet: Sheet, name: str, sample: pa.ChunkedArray, has_blanks: bool, of_export: bool
) -> str | None:
    folded, varies = plain(name), len(sample.unique()) > 1
    if matches(sample, _NUMBER if of_export else _SMALL).all():
        is_verdict = _VERDICT.search(folded)
        if not is_verdict and ("count" in sheet or _NO_VERDICT.search(folded)):
            return None
        if not varies and (of_export or "event" in sheet):
            return None
        as_ratings = "--rating-column" + " and --unrated blank" * has_blanks
        return f"ratings or weights; name it with {as_ratings} or --count-column"
    if not of_export or not varies or "event" in sheet:
        return None
    if matches(sample, r"(?i)^(true|false|yes|no|t|f|y|n)$").all() and _YES_OR_NO.search(folded):
        return "likes and dislikes; name it with --rating-column"
    if matches(sample, _EVENTS).mean() > 0.5:
        return "types of events; name it with --event-column"
    return None
