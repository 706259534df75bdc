"""Threads for slow work, apart by cost, so that costly questions queue only behind each other."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from recsys import requests
from recsys.web import caps

Cost = Literal["instant", "filtered", "light", "search", "long query", "heavy", "write", "status"]
"""An instant answer takes less time than handing it to a thread would, and so does a filtered
one in a small catalogue."""

HasLeft = Callable[[], Awaitable[bool]]
"""Tells whether the client has hung up."""

Result = TypeVar("Result")

_FEW, _FEW_CLAUSES = 100, 16
_WORD = re.compile(r"""[^\s()"“”*]+|\*""")
_COSTS: dict[type, Cost] = {
    requests.Similar: "instant",
    requests.Recommend: "instant",
    requests.Predict: "instant",
    requests.Item: "instant",
    requests.Rank: "light",
    requests.Explain: "light",
    requests.Popular: "search",
    requests.Search: "search",
    requests.Find: "long query",
    requests.Update: "write",
    requests.Info: "status",
}


def cost_of(request: Any, is_fast: Callable[[Any], bool]) -> Cost:
    options, cost = vars(request), _COSTS.get(type(request), "heavy")
    where, query = options.get("where") or "", options.get("query", "")
    has_rules = isinstance(request, requests.Ruled) and request.has_rules
    if has_rules:
        where = " ".join([where, *(request.boost or ())])
        if options.get("n", 0) > _FEW or isinstance(request, requests.Explain):
            return "heavy"  # the rules may have to look far down
    if cost == "heavy" or (isinstance(request, requests.Scored) and not is_fast(request)):
        return "heavy"
    # Each clause of a query passes over the catalogue.
    if (where or query) and len(_WORD.findall(f"{where} {query}")) > _FEW_CLAUSES:
        return "long query"
    if cost != "instant":
        return cost
    sizes = [len(value) for value in options.values() if isinstance(value, (str, list, dict))]
    has_sources = (
        options.get("tags") or options.get("text") or isinstance(options.get("item"), list)
    )
    if has_sources or max([options.get("n", 0), *sizes]) > _FEW:
        return "light"
    return "filtered" if where or has_rules or options.get("same") else cost


class Executor:
    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "recsys-request")
        self._free = asyncio.Semaphore(threads)
        self._waiting = 0

    async def run(self, work: Callable[[], Result], has_left: HasLeft | None = None) -> Result:
        """Work that had to wait is dropped if its client has left meanwhile."""
        if self._waiting >= caps.WAITING:
            raise HTTPException(429, "too many slow requests are waiting", {"Retry-After": "1"})
        self._waiting += 1
        try:
            waits = self._free.locked()
            async with self._free:
                if waits and has_left is not None and await has_left():
                    raise ClientDisconnect
                return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        finally:
            self._waiting -= 1
