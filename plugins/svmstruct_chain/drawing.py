"""A tagged sequence in a report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from svmstruct import Html

_MOST_TOKENS, _CONTEXT = 300, 20
LEGEND = Html.join(
    [
        "Below each token is its predicted tag. One that is ",
        Html.tag("mark", "wrong", kind="false"),
        " is followed by the ",
        Html.tag("mark", "right one", kind="miss"),
        ".",
    ]
)


def draw_tags(words: Sequence[Any], y: Sequence[Any] | None, y_hat: Sequence[Any]) -> Html:
    """Of a very long sequence, the stretch from its first mistake."""
    golds = y_hat if y is None else y
    first = 0
    if len(y_hat) > _MOST_TOKENS:
        first = max(next((t for t, tag in enumerate(y_hat) if tag != golds[t]), 0) - _CONTEXT, 0)
    tokens: list[Any] = ["… "] if first else []
    for t in range(first, min(first + _MOST_TOKENS, len(y_hat))):
        tags = [y_hat[t]]
        if y_hat[t] != golds[t]:
            tags = [Html.tag("mark", y_hat[t], kind="false"), Html.tag("mark", golds[t], kind="miss")]
        tokens.append(Html.tag("span", words[t], *(Html.tag("small", tag) for tag in tags), kind="token"))
    return Html.tag("div", *tokens, "…" if first + _MOST_TOKENS < len(y_hat) else "")
