"""`--threshold`, for two classes and for sets of labels."""

from __future__ import annotations

import math
from typing import Any

from svmstruct import Option, Options, UsageError
from svmstruct.blocks import bounded


def _f1_or_number(value: Any) -> str | float:
    try:
        return value if value == "f1" else bounded(float, -math.inf)(value)
    except ValueError:
        raise ValueError(f"must be f1 or a finite number, not {value!r}") from None


THRESHOLD_OPTION = Option(
    "threshold",
    _f1_or_number,
    stage="both",
    metavar="f1|NUMBER",
    help="the score from which a label is given; f1 chooses it by cross-validation in training (default: 0)",
)


def threshold_in_use(options: Options, chosen: float | None) -> float:
    """For a stored model, where `chosen` is the threshold that training found, if it looked for one."""
    given = options.get("threshold")
    if given == "f1" and chosen is None:
        raise UsageError("--threshold f1 is chosen in training; give it to learn, or give a number here")
    threshold = chosen if given == "f1" else given
    if threshold and options.get("decode") == "marginals":
        raise UsageError("--decode marginals does not go with a threshold; add --threshold 0")
    return threshold or 0.0


def wants_cross_validation(options: Options, w: Any) -> bool:
    """`w` is as in the hook `calibrate`."""
    if options.get("threshold") and w is None:
        raise UsageError("with a psi of your own, --threshold needs a decoder of your own")
    return options.get("threshold") == "f1"
