"""Who answers a question, and on which thread: a model's folder, or Solr."""

import asyncio
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from recsys import engine
from recsys.errors import ModelError
from recsys.recommender import Recommender
from recsys.requests import Info, Update
from recsys.store.folder import Folder
from recsys.store.log import Log
from recsys.web.calls import Call
from recsys.web.executors import Cost, Executor, HasLeft, cost_of
from recsys.web.responses import View
from recsys.web.warming import warm_defaults, warm_up

# By cost, up to how many items it is answered on the event loop. Some steps pass over them all.
_ON_THE_LOOP = {"instant": 200_000, "filtered": 20_000}

Respond = Callable[[Call, View], Any]


class Remote:
    """Every answer waits for the network."""

    def __init__(self, rec: Any, public_columns: tuple[str, ...]) -> None:
        self._views = {
            True: View(rec.answer, lambda request: True, None),
            False: View(rec.public(public_columns).answer, lambda request: True, public_columns),
        }
        self._executors = {
            cost: Executor(16 if cost in (*_ON_THE_LOOP, "light") else 4) for cost in get_args(Cost)
        }

    async def respond(
        self, call: Call, respond: Respond, has_token: bool, has_left: HasLeft | None = None
    ) -> Any:
        view = self._views[has_token]
        executor = self._executors[cost_of(call.request, view.is_fast)]
        return await executor.run(partial(respond, call, view), has_left)


class Local:
    """Answers as `Recommender` does, but follows changes on a thread, not on the event loop."""

    def __init__(self, rec: Recommender, public_columns: tuple[str, ...]) -> None:
        self._rec, self._public_columns = rec, public_columns
        self._executors = {
            cost: Executor(2 if cost in ("light", "heavy") else 1) for cost in get_args(Cost)
        }
        self._watch = _Watch(Folder(rec.path))
        self._turn = asyncio.Lock()
        self._loads_begun = self._loaded = 0
        self._stamp = self._watch.stamp()
        self._views = self._load()
        warm_up(rec.snapshot())

    async def respond(
        self, call: Call, respond: Respond, has_token: bool, has_left: HasLeft | None = None
    ) -> Any:
        if isinstance(call.request, (Update, Info)):  # a change counts even if its sender leaves
            view = self._views[has_token]._replace(answer=self._rec.answer)
            executor = self._executors[cost_of(call.request, view.is_fast)]
            return await executor.run(partial(respond, call, view))
        if not self._is_current(self._watch.stamp()):
            await self._catch_up()
        view = self._views[has_token]
        cost = cost_of(call.request, view.is_fast)
        if self._item_count <= _ON_THE_LOOP.get(cost, -1):
            return respond(call, view)
        executor = self._executors["light" if cost in _ON_THE_LOOP else cost]
        try:
            return await executor.run(partial(respond, call, view), has_left)
        except ModelError:
            # Rebuilds may have deleted this version's index while the question waited.
            return await executor.run(lambda: respond(call, self._load()[has_token]))

    def _is_current(self, stamp: object) -> bool:
        return stamp is not None and stamp == self._stamp

    async def _catch_up(self) -> None:
        """Wait for a load that began after this request came; all who wait share it."""
        too_early = self._loads_begun
        async with self._turn:
            if self._loaded <= too_early and not self._is_current(stamp := self._watch.stamp()):
                self._loads_begun += 1
                self._views = await asyncio.to_thread(self._load)
                self._stamp, self._loaded = stamp, self._loads_begun

    def _load(self) -> dict[bool, View]:
        """The model as it is now, for callers with a token and without."""
        now, columns, views = self._rec.snapshot(), self._public_columns, {}
        self._item_count = len(now.data.items)
        for has_token, seen in ((True, now), (False, now.public(columns))):
            if self._item_count <= _ON_THE_LOOP["instant"]:
                warm_defaults(seen)
            ask, is_fast = partial(engine.answer, now=seen), partial(engine.is_fast, now=seen)
            views[has_token] = View(ask, is_fast, None if has_token else columns)
        return views


class _ImpatientLog(Log):
    def _connect(self) -> sqlite3.Connection:
        connection = super()._connect()
        connection.execute("PRAGMA busy_timeout = 0")
        return connection


class _Watch:
    """Tells that a model has changed, without ever waiting for a writer."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._log = folder, _ImpatientLog(folder.path)
        self._swap: object = None

    def stamp(self) -> object:
        """A value that changes with every swap and update, or None when there is no telling."""
        if (swap := self._folder.stamp()) != self._swap:
            self._log.close()  # a rebuild may have replaced the file
            self._swap = swap
        try:
            return swap, self._log.stamp()
        except ModelError:
            return None
