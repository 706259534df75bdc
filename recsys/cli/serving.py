"""The command that serves a model over HTTP."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from recsys.cli.output import say
from recsys.errors import InputError
from recsys.extras import from_extra

_PORT = 8000
# On Windows, uvicorn's workers may fail to share a port.
_MOST_WORKERS = 1 if os.name == "nt" else 4


def _port(text: str | int) -> int:
    """For a Service named recsys, Kubernetes sets RECSYS_PORT to an address of its own."""
    if str(text).startswith("tcp://"):
        return _PORT
    if not str(text).isdecimal() or int(text) > 65535:
        raise BadParameter(f"{text!r} is no number from 0 to 65535.")
    return int(text)


def serve(
    model: Annotated[Path | None, Argument(help="The model's folder.", show_default=False)] = None,
    solr: Annotated[str | None, Option(help="Serve what is published at this URL.")] = None,
    host: Annotated[str, Option(envvar="RECSYS_HOST", help="The address to bind.")] = "127.0.0.1",
    port: Annotated[
        int,
        Option(envvar="RECSYS_PORT", parser=_port, metavar="NUMBER", help="0 takes a free one."),
    ] = _PORT,
    workers: Annotated[
        int | None,
        Option(
            envvar="RECSYS_WORKERS",
            min=1,
            help=f"How many processes answer; by default one a core, up to {_MOST_WORKERS}.",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(envvar="RECSYS_ALLOW_HOST", help="A name that requests may use as their Host."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        Option(
            envvar="RECSYS_ALLOW_ORIGIN",
            help="A site whose pages may call the service, as in https://shop.example.",
        ),
    ] = None,
    public_column: Annotated[
        list[str] | None,
        Option(
            envvar="RECSYS_PUBLIC_COLUMNS",
            help="Columns that anyone may filter by, besides a storefront's usual ones.",
        ),
    ] = None,
    rebuild_every: Annotated[
        str | None,
        Option(
            envvar="RECSYS_REBUILD_EVERY",
            help="Read the sources and rebuild so often, as in 30m, 6h or 1d.",
        ),
    ] = None,
    token_folder: Annotated[
        Path | None, Option(envvar="RECSYS_TOKEN_FOLDER", help="Where generated tokens are kept.")
    ] = None,
) -> None:
    """Answer over HTTP, with a page to try it on."""
    if (model is None) == (solr is None):
        raise InputError("name one of MODEL or --solr")

    with from_extra("serve"):
        from recsys.web import server, tokens
    from recsys.blocks import thread_count
    from recsys.cli import schedule
    from recsys.store.folder import Folder
    from recsys.web.access import is_loopback, origin

    source = str(solr if model is None else model.absolute())
    if model is not None:
        Folder(model).current()  # a mistyped name should leave no tokens behind
    origins = [origin(site) for listed in allow_origin or () for site in listed.split(",")]
    if rebuild_every and model is None:
        raise InputError("--rebuild-every needs a MODEL")
    refreshing = (
        schedule.rebuilding(Folder(source), schedule.seconds(rebuild_every))
        if rebuild_every
        else nullcontext()
    )
    listener = server.bind(host, port)
    address, port = listener.getsockname()[:2]
    folder = token_folder or tokens.token_folder(source)
    read, write = tokens.find_token("read", folder), tokens.find_token("write", folder)
    options = {
        "read_token": read.secret,
        "write_token": write.secret,
        "public_columns": [name for listed in public_column or () for name in listed.split(",")],
        "allowed_origins": origins,
        "allowed_hosts": [host, *(allow_host or ())]
        if allow_host or is_loopback(address)
        else None,
    }

    def announce() -> None:
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        say(f"The read token is in {read.place}")
        say(f"The write token is in {write.place}")
        # No real user is named, as this goes into a log.
        path = "/info" if model is None else "/users/USER/recommendations?fallback=true"
        say("Questions about stored users need one of them:")
        say(f'  curl -H "Authorization: Bearer {read.in_shell}" "{url}{path}"')
        say(f"Serving on {url}")

    say("Warming up. The first time, this compiles for about a minute.")
    count = workers or min(thread_count(), _MOST_WORKERS)
    with refreshing:
        if not server.run(source, model is None, options, listener, count, announce):
            raise Exit(1)
