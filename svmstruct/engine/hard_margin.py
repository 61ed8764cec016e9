"""Finding out that data cannot be separated with a hard margin."""

from svmstruct.base.arrays import Array
from svmstruct.base.errors import TrainingError
from svmstruct.engine.row_store import squared_norm
from svmstruct.engine.working_sets import WorkingSets

SMALLEST_RELATIVE_MARGIN = 1e-4


def check_separable(sets: WorkingSets, w: Array) -> None:
    """No w of length 1 has a margin above ‖Σ α·a‖ / Σ α."""
    squared_lengths = sets.squared_lengths()
    if (squared_lengths == 0).any():
        raise inseparable("a wrong output has the same Ψ as the right one")
    rows = sets.rows[sets.slots()]
    total = (rows["alpha"] * rows["b"]).sum()
    if squared_norm(w) < (SMALLEST_RELATIVE_MARGIN * total) ** 2 * squared_lengths.max(initial=0):
        raise inseparable(f"any margin would be below {SMALLEST_RELATIVE_MARGIN:g} of the longest δΨ")


def inseparable(reason: str) -> TrainingError:
    return TrainingError(
        f"the data cannot be separated with a hard margin: {reason}; scale the features, or drop --hard-margin"
    )
