"""When training must end. Once a stop is due, the searches get a short grace, and then raise `CutShort`."""

from __future__ import annotations

import logging
import math

from svmstruct.base import clock, interruption
from svmstruct.base.errors import CutShort

log = logging.getLogger("svmstruct")
GRACE_SECONDS = 2.0


class Deadline:
    """Set by the time limit or by a signal. `cut_by` is the reason why searching has ended for good, once it has."""

    def __init__(self, time_limit: float | None) -> None:
        self._due = math.inf if time_limit is None else clock.now() + time_limit
        self._reason: str | None = None
        self.cut_by: str | None = None

    @property
    def seconds_left(self) -> float:
        return 0.0 if self.reason() else max(self._due - clock.now(), 0.0)

    def reason(self) -> str | None:
        """Why a stop is due, or None."""
        if self._reason is None:
            if interruption.received():
                # A signal that came during compiling has a time from which that has not been taken off yet.
                self._reason, self._due = interruption.received(), min(interruption.received_at(), clock.now())
            elif clock.now() >= self._due:
                self._reason = "the time limit"
                log.info("stopping at the time limit")
        return self.cut_by or self._reason

    def is_overdue(self) -> bool:
        return self.reason() is not None and clock.now() >= self._due + GRACE_SECONDS

    def enforce(self) -> None:
        if self.is_overdue():
            self.cut_by = self.reason()
        if self.cut_by is not None:
            raise CutShort(self.cut_by)
