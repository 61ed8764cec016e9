"""The curve of precision and recall, as a drawing for the report."""

from __future__ import annotations

import numpy as np

from svmstruct.features.ranked import RankedDecisions
from svmstruct.io.html import Html

_SIDE, _MARGIN, _MOST_POINTS = 240, 44, 400


def curve_figure(decisions: RankedDecisions) -> Html:
    precision, recall = decisions.curve()
    shown = np.unique(np.searchsorted(recall, np.linspace(0, recall[-1], _MOST_POINTS)).clip(0, len(recall) - 1))
    xs, ys = _MARGIN + _SIDE * np.append(0, recall[shown]), 10 + _SIDE * (1 - precision[np.append(shown[0], shown)])
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    middle, bottom = _MARGIN + _SIDE / 2, 10 + _SIDE
    ticks = "".join(
        f'<text x="{_MARGIN + _SIDE * share}" y="{bottom + 15}">{share:g}</text>'
        f'<text x="{_MARGIN - 14}" y="{bottom - _SIDE * share + 4}">{share:g}</text>'
        for share in (0, 0.5, 1)
    )
    svg = (
        f'<svg role="img" width="{_SIDE + _MARGIN + 10}" height="{bottom + 36}" font-size="12" text-anchor="middle">'
        f'<rect x="{_MARGIN}" y="10" width="{_SIDE}" height="{_SIDE}" fill="none" stroke="#bbb"/>{ticks}'
        f'<polyline points="{points}" fill="none" stroke="#0969da" stroke-width="2"/>'
        f'<text x="{middle}" y="{bottom + 32}">recall</text>'
        f'<text transform="translate(12,{10 + _SIDE / 2}) rotate(-90)">precision</text></svg>'
    )
    return Html.tag("figure", Html.tag("figcaption", "Precision and recall, as the threshold falls"), Html(svg))
