"""Hosts in processes of this machine. Their messages to each other go by way of the main process."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from typing import Any

from svmstruct.base import clock
from svmstruct.workers.children import Child, ignore_stops
from svmstruct.workers.hosts import Hosts
from svmstruct.workers.hosts.host import Command, Host, HostLost


def _serve(connection: Any) -> None:
    """One thread listens all the time, so that the main process can always write."""
    ignore_stops()
    host, commands = Host(threads=1), queue.SimpleQueue[Command | None]()
    handlers: dict[str, Any] = {"run": commands.put, "receive": host.receive, "interrupt": host.interrupt}

    def listen() -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                kind, *arguments = connection.recv()
                handlers[kind](*arguments)
        host.interrupt(2**62, abandons=True)
        commands.put(None)

    threading.Thread(target=listen, daemon=True).start()
    with contextlib.suppress(OSError):
        for command in iter(commands.get, None):
            outcome = host.run(command, lambda *mail: connection.send(("mail", *mail)))
            connection.send(("outcome", command.number, outcome))


class _HostProcess:
    """A thread reads what the process says, and passes its mail on to its `peers`."""

    def __init__(self) -> None:
        self.child = Child(_serve)
        self.peers: Sequence[_HostProcess] = ()
        self.awaited: tuple[int, Future[bytes]] = (0, Future())
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read, name="svmstruct", daemon=True)
        self._reader.start()

    def tell(self, *message: Any) -> None:
        with self._writing, contextlib.suppress(OSError):  # a death is noticed by the reader, or at the roll call
            self.child.connection.send(message)

    def _read(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                kind, number, *content = self.child.connection.recv()
                command, future = self.awaited
                if kind == "mail" and number < len(peers := self.peers):
                    peers[number].tell("receive", *content)
                elif kind == "outcome" and number == command:
                    with contextlib.suppress(InvalidStateError):  # it was abandoned
                        future.set_result(*content)
        with contextlib.suppress(InvalidStateError):
            self.awaited[1].set_exception(HostLost("a worker process died"))


class ProcessHosts(Hosts):
    def __init__(self, count: int) -> None:
        super().__init__()
        self._count = count
        self._processes: list[_HostProcess] = []

    def present(self) -> list[Any]:
        for process in [one for one in self._processes if not one.child.is_alive()]:
            self._processes.remove(process)
            process.child.stop()
        with clock.stopped():
            self._processes += [_HostProcess() for _ in range(self._count - len(self._processes))]
        return list(self._processes)

    def _submit(self, names: Sequence[Any], command: Command) -> Future[bytes]:
        process, future = names[command.place], Future[bytes]()
        process.peers, process.awaited = names, (command.number, future)
        process.tell("run", command)
        return future

    def _interrupt(self, name: Any, command: int, abandons: bool) -> None:
        name.tell("interrupt", command, abandons)

    def _call_the_roll(self, names: Sequence[Any]) -> None:
        if not all(process.child.is_alive() for process in names):
            raise HostLost("a worker process died")

    def close(self) -> None:
        while self._processes:
            self._processes.pop().child.stop()
