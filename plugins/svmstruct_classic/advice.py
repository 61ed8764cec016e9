"""Messages that name an option which the drop-in commands lack must say which command has it."""

from __future__ import annotations

import contextlib
import logging
import re
from collections.abc import Iterator

from svmstruct import Error

_OUR_OPTION = re.compile(r"(?<![\w/.-])--[a-z]{2}")


def _explained(message: str, command: str) -> str:
    if _OUR_OPTION.search(message) and "svmstruct " not in message:
        return f"{message} (with `svmstruct {command}`, which reads the same files)"
    return message


@contextlib.contextmanager
def naming_the_command(command: str) -> Iterator[None]:
    """`command` is our own that does the same job."""

    def explain(record: logging.LogRecord) -> bool:
        record.msg, record.args = _explained(record.getMessage(), command), ()
        return True

    log = logging.getLogger("svmstruct")
    log.addFilter(explain)
    try:
        yield
    except Error as error:
        if _explained(str(error), command) != str(error):
            raise type(error)(_explained(str(error), command)) from None
        raise
    finally:
        log.removeFilter(explain)
