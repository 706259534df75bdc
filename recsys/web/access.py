"""Who may ask what."""

import re
from collections.abc import Collection
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.types import Scope

from recsys.errors import InputError


class Access(NamedTuple):
    read: bytes  # empty where there is no such token
    write: bytes
    hosts: frozenset[str] | None
    """The names that requests may call the service by, besides loopback's. None is any."""

    @classmethod
    def of(cls, read: str | None, write: str | None, hosts: Collection[str] | None) -> "Access":
        names = None if hosts is None else frozenset(map(str.lower, hosts))
        return cls((read or "").encode(), (write or "").encode(), names)

    def accepts_host(self, scope: Scope) -> bool:
        if self.hosts is None:
            return True
        host = _host(dict(scope["headers"]).get(b"host", b""))
        # Probes call a pod by its own address, which no other site's name can be rebound to.
        own, _ = scope.get("server") or ("", 0)
        return is_loopback(host) or host in self.hosts or (host == own and _is_address(own))

    def may_read(self, scope: Scope) -> bool:
        """Loopback is no exception, since a proxy or a tunnel can pass for it."""
        return _carries(scope, self.read, self.write)

    def check_write(self, scope: Scope) -> None:
        if not _carries(scope, self.write):
            if _carries(scope, self.read):
                raise HTTPException(403, "the read token cannot make changes")
            raise unauthorized("a change needs the write token")


def origin(site: str) -> str:
    """As a browser names a site."""
    text = re.sub(r"^(http://.+):80$|^(https://.+):443$", r"\1\2", site.strip().rstrip("/").lower())
    if not re.fullmatch(r"\*|[a-z][a-z\d+.-]*://[a-z\d_.:\[\]-]+", text):
        raise InputError(
            f"an origin is a scheme and a host, as in https://shop.example, or *; not {site!r}"
        )
    return text


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


def _is_address(host: str) -> bool:
    return bool(re.fullmatch(r"[\d.]+|[\da-f]*:[\da-f:.]+", host))


@lru_cache(maxsize=64)
def _host(header: bytes) -> str:
    return re.sub(r":\d*$", "", header.decode("latin-1")).strip("[]").lower()


def _carries(scope: Scope, *tokens: bytes) -> bool:
    scheme, _, secret = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
    return scheme.lower() == b"bearer" and any(
        compare_digest(secret.strip(), token) for token in tokens if token
    )


def unauthorized(reason: str) -> HTTPException:
    advice = "send it as `Authorization: Bearer TOKEN`"
    return HTTPException(401, f"{reason}: {advice}", {"WWW-Authenticate": "Bearer"})
