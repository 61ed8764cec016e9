"""Drawing a parse as SVG, with its arcs above the words."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from svmstruct import Html
from svmstruct_dependencies.parses import Parse
from svmstruct_dependencies.scores import universal

LEGEND = (
    "An arrow points from a head to its dependent. Red marks a head, a relation or a tag that the other parse lacks."
)
_LEVEL, _LETTER, _RED, _GREY = 18, 7.5, "#c00", "#777"


def draw_parses(words: Sequence[str], y: Parse | None, y_hat: Parse) -> Html:
    parses = {"Predicted": (y_hat, y_hat)} if y is None else {"Right": (y, y_hat), "Predicted": (y_hat, y)}
    return Html.join(
        Html.tag("figure", Html.tag("figcaption", name), Html.tag("div", _as_svg(words, *both), kind="scrolls"))
        for name, both in parses.items()
    )


def _levels(heads: Sequence[int]) -> list[int]:
    """How high each word's arc is: above all the shorter ones that it overlaps. The root's is the highest."""
    levels, tops = [0] * len(heads), np.zeros(len(heads), int)  # of the gap after each word
    for word in sorted(range(len(heads)), key=lambda word: abs(heads[word] - 1 - word)):
        if heads[word]:
            gaps = slice(*sorted((word, heads[word] - 1)))
            levels[word] = tops[gaps] = int(tops[gaps].max(initial=0)) + 1
    return [level or max(levels) + 1 for level in levels]


def _text(x: float, y: float, content: str, is_wrong: bool = False, size: int = 12) -> str:
    colour = f' fill="{_RED}" font-weight="bold"' if is_wrong else ' fill="currentColor"'
    return f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}"{colour}>{Html.join([content])}</text>'


def _as_svg(words: Sequence[str], parse: Parse, other: Parse) -> Html:
    rooms = np.array([_LETTER * max(len(word), 6) + 10 for word in words])
    xs, levels = np.cumsum(rooms) - rooms / 2, _levels(parse.heads)
    base, shapes = _LEVEL * max(levels) + 14, []
    for word, (head, label, tag) in enumerate(zip(*parse[:3], strict=True)):
        x, top = xs[word], base - _LEVEL * levels[word]
        start = x if not head else xs[head - 1] + np.sign(word + 1 - head) * 5
        colour = _GREY if head == other.heads[word] else _RED
        arrow = f"M{start:.0f} {base if head else top}V{top}H{x:.0f}V{base}m-3 -6l3 6l3 -6"
        shapes.append(f'<path d="{arrow}" stroke="{colour}" fill="none"/>')
        shapes.append(
            _text((start + x) / 2, top - 3, label, universal(label) != universal(other.labels[word]), size=10)
        )
        shapes += [_text(x, base + 14, words[word]), _text(x, base + 28, tag, tag != other.tags[word], size=10)]
    size = f'width="{rooms.sum():.0f}" height="{base + 34}" viewBox="0 0 {rooms.sum():.0f} {base + 34}"'
    return Html(f'<svg {size} font-family="sans-serif" text-anchor="middle">{"".join(shapes)}</svg>')
