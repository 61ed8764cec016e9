"""A host: one process that keeps shards, runs the main process's commands, and exchanges messages with its peers."""

from __future__ import annotations

import contextvars
import logging
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from svmstruct.base.errors import PluginError, users_frames
from svmstruct.workers.shipping import Parcel

log = logging.getLogger("svmstruct")
Tag = tuple[int, int, int]  # the number of the command, that of the exchange within it, and the sender's place
Send = Callable[[int, Tag, Any], None]  # to the peer at this place
_notices: contextvars.ContextVar[list[tuple[int, str]] | None] = contextvars.ContextVar("notices", default=None)


class HostLost(Exception):
    """A host has died or cannot be reached. The message says how."""


class Abandoned(Exception):
    """The main process no longer waits for this command."""


class Command(NamedTuple):
    """`parcel` holds a function of the host and its further arguments. The host is at `place` among so many `hosts`."""

    number: int
    place: int
    hosts: int
    parcel: Parcel
    coordinator: int


class Outcome(NamedTuple):
    """What a command gave or raised, with what it logged."""

    answer: Any
    error: Exception | None
    notices: list[tuple[int, str]]


def _is_shown_here(record: logging.LogRecord) -> bool:
    if (notices := _notices.get()) is not None:
        notices.append((record.levelno, record.getMessage()))
    return notices is None


log.addFilter(_is_shown_here)


class Host:
    """`kept` is whatever the commands leave for later ones. They may use so many `threads`."""

    def __init__(self, threads: int) -> None:
        self.threads, self.place, self.count = threads, 0, 1
        self.kept: dict[str, Any] = {}
        self._mail: dict[Tag, Any] = {}
        self._news = threading.Condition()
        self._command = self._exchanges = 0
        self._hurried = self._abandoned = self._cut_off = -1

    def receive(self, tag: Tag, message: Any) -> None:
        with self._news:
            self._mail[tag] = message
            self._news.notify()

    def interrupt(self, command: int, abandons: bool) -> None:
        """Have this command wind up soon, or else end at once."""
        with self._news:
            self._hurried = max(self._hurried, command)
            if abandons:
                self._abandoned = max(self._abandoned, command)
            self._news.notify()

    def note_failed_delivery(self, command: int) -> None:
        with self._news:
            self._cut_off = max(self._cut_off, command)
            self._news.notify()

    def must_hurry(self) -> bool:
        return self._hurried >= self._command

    def check(self, searches: int = 0) -> None:
        """Raises if the command must end."""
        if self._abandoned >= self._command:
            raise Abandoned
        if self._cut_off >= self._command:
            raise HostLost("a worker could not reach another")

    def exchange(self, messages: Sequence[Any]) -> list[Any]:
        """Send each peer its message, and return the one that each has sent here."""
        self._exchanges += 1
        tags = [(self._command, self._exchanges, place) for place in range(self.count)]
        for place, message in enumerate(messages):
            if place == self.place:
                self.receive(tags[place], message)
            else:
                self._send(place, tags[self.place], message)
        with self._news:
            while not all(tag in self._mail for tag in tags):
                self.check()
                self._news.wait()
            return [self._mail.pop(tag) for tag in tags]

    def run(self, command: Command, send: Send) -> bytes:
        """Returns the pickled `Outcome`."""
        import cloudpickle

        with self._news:
            self._command, self._exchanges = command.number, 0
            self._mail = {tag: message for tag, message in self._mail.items() if tag[0] >= command.number}
        self.place, self.count, self._send = command.place, command.hosts, send
        if command.coordinator != os.getpid():
            log.setLevel(logging.INFO)  # it is the main process that decides what to show
        notices: list[tuple[int, str]] = []
        token = _notices.set(notices)
        try:
            self.check()
            work, arguments = command.parcel.open()
            return cloudpickle.dumps(Outcome(work(self, *arguments), None, notices))
        except Exception as error:
            return cloudpickle.dumps(Outcome(None, _fit_to_send(error), notices))
        finally:
            _notices.reset(token)


def _fit_to_send(error: Exception) -> Exception:
    """A traceback cannot travel, so its text does."""
    if isinstance(error, PluginError) and error.__cause__ is not None:
        error.add_note(users_frames(error.__cause__))
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)
