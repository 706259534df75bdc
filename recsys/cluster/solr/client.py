"""Requests to whichever node answers."""

import itertools
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from recsys.cluster.solr.address import Address
from recsys.errors import EngineError, InputError
from recsys.extras import from_extra

with from_extra("solr"):
    import httpx

Params = Mapping[str, Any]

_CONNECT_SECONDS = 2.0
_PAUSES = (0.0, 0.1, 0.5)  # before each round of the nodes
_SHUNNED_SECONDS = 30.0


class _NodeError(Exception):
    """Another node may do better, or this one later."""


class Client:
    """It can be shared between threads. Nodes take turns; one that failed lately comes last."""

    def __init__(self, address: Address, timeout: float) -> None:
        if not isinstance(timeout, int | float) or not 0 < timeout <= 86_400:
            raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        self.address, self.timeout = address, timeout
        self._nodes = list(address.nodes)
        self._failed_at: dict[str, float] = {}
        self._turns = itertools.count()
        self._http = self._open()

    def _open(self) -> httpx.Client:
        secret = self.address.authorization
        return httpx.Client(
            headers={"Authorization": secret} if secret else {},
            timeout=httpx.Timeout(self.timeout, connect=min(self.timeout, _CONNECT_SECONDS)),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=100),
        )

    def close(self) -> None:
        """Let go of the connections. A later request opens new ones."""
        self._http.close()

    def discover(self) -> None:
        """Use the cluster's other nodes too, if this user may list them and the names hold here."""
        with suppress(EngineError):
            scheme = urlsplit(self._nodes[0]).scheme
            live = [f"{scheme}://" + unquote("/".join(n.rsplit("_", 1))) for n in self.live_nodes()]
            if set(live) & set(self._nodes):  # not so behind a proxy or a tunnel
                self._nodes = list(dict.fromkeys([*self._nodes, *live]))

    def live_nodes(self) -> list[str]:
        return self.collections("CLUSTERSTATUS", includeAll=False, liveNodes=True)["cluster"][
            "live_nodes"
        ]

    def select(self, collection: str, params: Params) -> dict[str, Any]:
        """The `response` of a whole answer."""
        fixed = {"expandMacros": False, "timeAllowed": round(self.timeout * 1000)}
        return self.request(f"{collection}/select", data={**params, **fixed})["response"]

    def collections(self, action: str, repeatable: bool = True, **params: Any) -> dict[str, Any]:
        return self.request("admin/collections", repeatable, params={"action": action, **params})

    def request(self, path: str, repeatable: bool = True, **parts: Any) -> dict[str, Any]:
        """What is not `repeatable` goes to another node only if the first never got it."""
        problems: dict[str, str] = {}
        too_slow: set[str] = set()
        for pause in _PAUSES:
            time.sleep(pause)
            for node in [node for node in self._in_turn() if node not in too_slow]:
                try:
                    return _body(self._post(f"{node}/{path}", parts), path)
                except (httpx.HTTPError, _NodeError) as error:
                    self._failed_at[node] = time.monotonic()
                    problems[node] = str(error) or type(error).__name__
                    if isinstance(error, httpx.TimeoutException):
                        too_slow.add(node)
                    if not repeatable and not isinstance(
                        error, httpx.ConnectError | httpx.ConnectTimeout
                    ):
                        raise EngineError(f"Solr failed at {node}: {problems[node]}") from None
        listed = [f"{node}: {problem}" for node, problem in problems.items()]
        raise EngineError(f"no Solr node could answer ({'; '.join(listed[:3])})")

    def _post(self, url: str, parts: Params) -> httpx.Response:
        if self._http.is_closed:
            self._http = self._open()
        return self._http.post(url, **parts)

    def _in_turn(self) -> list[str]:
        first, lately = next(self._turns) % len(self._nodes), time.monotonic() - _SHUNNED_SECONDS
        return sorted(
            self._nodes[first:] + self._nodes[:first],
            key=lambda node: max(self._failed_at.get(node, lately), lately),
        )


def _body(response: httpx.Response, path: str) -> dict[str, Any]:
    status = response.status_code
    if status in (401, 403):
        raise EngineError(
            f"Solr refused access ({status}): set RECSYS_SOLR_USER and RECSYS_SOLR_PASSWORD, "
            "or RECSYS_SOLR_TOKEN, to credentials that may do this"
        )
    if status in (404, 405) and not path.startswith("admin/"):
        raise _NodeError(f"nothing is published as {path.partition('/')[0]}")
    try:
        body: dict[str, Any] = response.json()
        header = body["responseHeader"] if status == 200 else {}
        cause = body.get("error", {}).get("msg") or body.get("failure") or f"HTTP {status}"
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _NodeError(f"HTTP {status}, and no answer of Solr's") from None
    cause = " ".join(str(cause).split())[:300]
    if status == 400:
        raise EngineError(f"Solr refused the request: {cause}")
    if status != 200 or "failure" in body:
        raise _NodeError(cause)
    if header.get("partialResults"):
        raise EngineError("Solr gave a partial answer: it ran out of time, or a shard is missing")
    return body
