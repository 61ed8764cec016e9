"""Building HTML in which users' text stays text."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import Any

from svmstruct.base.scores import Table
from svmstruct.io.escaping import cell, printable


class Html(str):
    """Markup that is shown as it is. Any other value is text, and is escaped."""

    @classmethod
    def join(cls, contents: Iterable[Any], separator: str = "") -> Html:
        return cls(separator.join(one if isinstance(one, Html) else html.escape(printable(one)) for one in contents))

    @classmethod
    def tag(cls, name: str, *contents: Any, kind: str | None = None, title: str | None = None) -> Html:
        """An element. `kind` is its class, and `title` shows under the pointer."""
        attributes = {"class": kind, "title": title}
        written = "".join(f' {key}="{cls.join([value])}"' for key, value in attributes.items() if value is not None)
        return cls(f"<{name}{written}>{cls.join(contents)}</{name}>")

    @classmethod
    def table(cls, table: Table) -> Html:
        """Numbers are aligned on the right, and a table that is too wide scrolls."""

        def row(values: Iterable[Any], name: str) -> Html:
            kinds = ("number" if is_number else None for is_number in are_numbers)
            shown = (value if isinstance(value, Html) else cell(value) for value in values)
            return cls.tag("tr", *(cls.tag(name, text, kind=kind) for text, kind in zip(shown, kinds, strict=False)))

        are_numbers = [any(isinstance(own[at], int | float) for own in table.rows) for at in range(len(table.header))]
        caption = cls.tag("caption", table.title) if table.title else ""
        rows = row(table.header, "th"), *(row(own, "td") for own in table.rows)
        return cls.tag("div", cls.tag("table", caption, *rows), kind="scrolls")
