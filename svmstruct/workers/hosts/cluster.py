"""Hosts on a Dask cluster. Each worker has one as an actor, and the actors call each other directly."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import logging
import time
from collections.abc import Sequence
from typing import Any

from svmstruct.base import clock
from svmstruct.base.errors import TrainingError
from svmstruct.base.imports import import_extra
from svmstruct.base.version import __version__
from svmstruct.workers import POLL_SECONDS, available_cores
from svmstruct.workers.children import deaf_children
from svmstruct.workers.hosts import Hosts, HostsGone
from svmstruct.workers.hosts.host import Command, Host, HostLost, Tag

log = logging.getLogger("svmstruct")
_CONNECT_SECONDS, _REPLY_SECONDS = 20, 2
# The first worker may wait in a batch queue. Later, while none is there, the work so far is unsaved.
_FIRST_WORKER_SECONDS, _NEXT_WORKER_SECONDS = 300, 60
# A worker that died is mostly started again within this time, and can then take the same share.
_REPLACEMENT_SECONDS = 5
_QUIET_SECONDS = 5
_LOCAL_SETTINGS = {
    # Dask would give a worker up for good if it happened to be restarting 15 seconds after a death.
    "distributed.deploy.lost-worker-timeout": "365d",
    "distributed.worker.profile.enabled": False,
    # By default, Dask has all freed memory returned to the system, and a search then waits for each page anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**25,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**22,
}
Name = tuple[str, str]  # a worker's address, and the key of the actor there


class _Envelope:
    """Dask pickles this as a whole, and at both ends keeps it long after the call. So we empty it after use."""

    def __init__(self, *contents: Any) -> None:
        self._contents = contents

    def take(self) -> Any:
        contents, self._contents = self._contents, ()
        return contents


class _Actor:
    """The methods are coroutines, so that mail arrives while a command runs in a thread of its own."""

    def __init__(self, release: str) -> None:
        if release != __version__:
            raise TrainingError(f"it has svmstruct {__version__}, and not {release}")
        self._distributed = import_extra("distributed", "cluster")
        self._worker = self._distributed.get_worker()
        self._host = Host(self._worker.state.nthreads)
        self._thread = concurrent.futures.ThreadPoolExecutor(1, "svmstruct")
        self._peers: dict[Name, Any] = {}

    async def run(self, envelope: _Envelope) -> bytes:
        (command, names), loop = envelope.take(), asyncio.get_running_loop()

        def send(place: int, tag: Tag, message: Any) -> None:
            asyncio.run_coroutine_threadsafe(self._deliver(names[place], tag, message), loop)

        return await loop.run_in_executor(self._thread, contextvars.copy_context().run, self._host.run, command, send)

    async def _deliver(self, name: Name, tag: Tag, message: Any) -> None:
        envelope = _Envelope(tag, message)
        try:
            if name not in self._peers:
                self._peers[name] = self._distributed.Actor(_Actor, *name, self._worker)
            await self._peers[name].receive(envelope)
        except Exception:  # a lost worker shows as many kinds of exception
            self._host.note_failed_delivery(tag[0])
        envelope.take()

    async def receive(self, envelope: _Envelope) -> None:
        self._host.receive(*envelope.take())

    async def interrupt(self, command: int, abandons: bool) -> None:
        self._host.interrupt(command, abandons)


class Cluster(Hosts):
    """`where` is "local", a scheduler's address or a Client."""

    def __init__(self, where: Any, jobs: int | None) -> None:
        super().__init__()
        self._distributed = import_extra("distributed", "cluster")
        self._futures: dict[str, Any] = {}  # by address; each keeps its actor alive
        self._actors: dict[Name, Any] = {}
        with clock.stopped(), contextlib.ExitStack() as self._owned:
            self._client = self._connect(where, jobs)
            self._owned = self._owned.pop_all()

    def _connect(self, where: Any, jobs: int | None) -> Any:
        distributed = self._distributed
        if not isinstance(where, str):
            return where
        is_local = where == "local"
        if is_local:
            # Dask serves HTTP even without a dashboard, by default on every interface.
            quiet: dict[str, Any] = {"dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
            size = {"n_workers": jobs or available_cores(), "threads_per_worker": 1, "memory_limit": 0}
            self._owned.enter_context(import_extra("dask.config", "cluster").set(_LOCAL_SETTINGS))
            with deaf_children():
                local = distributed.LocalCluster(
                    host="127.0.0.1", scheduler_kwargs={"dashboard": False}, **size, **quiet
                )
                where = self._owned.enter_context(local)
        try:
            client = distributed.Client(
                where, timeout=_CONNECT_SECONDS, set_as_default=False, direct_to_workers=is_local
            )
            return self._owned.enter_context(client)
        except (OSError, ValueError) as error:
            raise TrainingError(f"the Dask scheduler at {where} cannot be reached: {error}") from None

    def _workers(self) -> list[str]:
        """A scheduler that does not answer counts as having none."""
        if self._client.status in ("closing", "closed"):
            raise HostsGone("the loss of the Dask scheduler")
        try:
            return sorted(self._client.nthreads(callback_timeout=_REPLY_SECONDS))
        except Exception:  # a lost scheduler shows as many kinds of exception
            return []

    def present(self) -> list[Any]:
        had = len(self._actors)
        patience = _NEXT_WORKER_SECONDS if had else _FIRST_WORKER_SECONDS
        began, has_warned = time.monotonic(), False
        while True:
            names, is_starting = self._start_actors()
            waited = time.monotonic() - began
            if names and not is_starting and (len(names) >= had or waited >= _REPLACEMENT_SECONDS):
                break
            if waited >= patience and not self._futures and had:
                raise HostsGone(f"the loss of all Dask workers (none came within {patience} seconds)")
            if waited >= patience and not self._futures:
                raise TrainingError(f"the cluster has had no worker for {patience} seconds")
            if waited >= _QUIET_SECONDS and not self._futures and not has_warned:
                has_warned = True
                log.warning("the cluster has no worker; waiting up to %d seconds for one", patience)
            self.watch()
            time.sleep(POLL_SECONDS)
        with self._client.as_current():
            self._actors = {name: self._distributed.Actor(_Actor, *name) for name in names}
        return names

    def _start_actors(self) -> tuple[list[Name], bool]:
        """The actors that are ready, and whether there will be more."""
        known = {address: one for address, one in self._futures.items() if one.status not in ("lost", "cancelled")}
        self._futures = {address: known.get(address) or self._start_actor(address) for address in self._workers()}
        for address, future in self._futures.items():
            if future.status == "error" and not isinstance(future.exception(), self._distributed.KilledWorker):
                raise TrainingError(f"the Dask worker {address} cannot take part: {future.exception()}")
        ready = [(address, future.key) for address, future in self._futures.items() if future.status == "finished"]
        return ready, any(future.status == "pending" for future in self._futures.values())

    def _start_actor(self, address: str) -> Any:
        return self._client.submit(_Actor, __version__, actor=True, workers=[address], pure=False)

    def _ask(self, name: Name, method: str, *arguments: Any) -> concurrent.futures.Future[Any]:
        async def ask() -> Any:
            try:
                return await getattr(self._actors[name], method)(*arguments)
            except Exception as error:
                raise HostLost("a worker died") from error

        if self._client.status in ("closing", "closed"):
            raise HostsGone("the loss of the Dask scheduler")
        return asyncio.run_coroutine_threadsafe(ask(), self._client.loop.asyncio_loop)

    def _submit(self, names: Sequence[Any], command: Command) -> concurrent.futures.Future[bytes]:
        envelope = _Envelope(command, names)
        future = self._ask(names[command.place], "run", envelope)
        future.add_done_callback(lambda _: envelope.take())
        return future

    def _interrupt(self, name: Any, command: int, abandons: bool) -> None:
        with contextlib.suppress(HostsGone):
            self._ask(name, "interrupt", command, abandons)

    def _call_the_roll(self, names: Sequence[Any]) -> None:
        """A call of an actor would wait for ever once its worker or the scheduler is gone."""
        if any(self._futures[address].status != "finished" for address, _ in names):
            raise HostLost("a worker died")
        if self._client.status != "running":
            raise HostLost("the scheduler does not answer")

    def close(self) -> None:
        self._actors.clear()
        self._futures.clear()
        with clock.stopped():
            self._owned.close()
