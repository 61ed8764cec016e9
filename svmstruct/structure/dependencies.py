"""Which hooks rely on which others, so that a plugin on top cannot leave a stale one in use below it.

Most of it follows from the arguments in `hookspecs`: whatever takes `w` relies on the `psi` that lays w out.
"""

from __future__ import annotations

import inspect

from svmstruct import hookspecs

HOOK_ARGUMENTS = {
    name: tuple(inspect.signature(function).parameters)
    for name, function in vars(hookspecs).items()
    if hasattr(function, "svmstruct_spec") and inspect.isfunction(function)
}

# The hook that gives an argument its meaning.
MEANING_FROM = {"w": "psi", "positions": "psi", "saved": "init_state", "prepared": "init_state"}
# These hooks still have a job where one argument has lost its meaning. They get None in its place.
CAN_DO_WITHOUT = {
    "write_predictions": "w",
    "scorer": "w",
    "calibrate": "w",
    "save_state": "w",
    "parts_batch": "prepared",
}
BATCH_SEARCHES = ("decode_batch", "oracle_batch", "marginals_batch", "k_best_batch")

_ORACLES = ("most_violated", "most_violated_slack", "best_per_loss")
_SEARCHES = ("predict", "k_best", "expectation", "marginals", "predict_by_marginals", *_ORACLES)

# What no argument shows: the hooks whose answers change with that of another.
_ANSWERS_CHANGE_WITH = {
    "psi": ("psi_size", "initial_constraints", "default_c"),
    "loss": ("default_c", "oracle_batch", "counted_loss", *_ORACLES),
    "counted_loss": ("default_c", "oracle_batch"),
    "outputs": _SEARCHES,
    "init_state": ("save_state",),
    "impute": ("hidden",),
    "draw": ("legend",),
    "parts": ("feature_name", "part_name"),
}

# A quicker form must give way to whatever it would have stood in for.
_QUICKER_FORM_OF = {"log_partition": ("expectation",)}


def _relied_on(hook: str) -> list[str]:
    needed = [argument for argument in HOOK_ARGUMENTS[hook] if argument != CAN_DO_WITHOUT.get(hook)]
    found = [MEANING_FROM[argument] for argument in needed if argument in MEANING_FROM]
    found += [other for other, changing in _ANSWERS_CHANGE_WITH.items() if hook in changing]
    for slower in _QUICKER_FORM_OF.get(hook, ()):
        found += [*_relied_on(slower), slower]
    return list(dict.fromkeys(found))


# A hook is ignored in every plugin that lies below the topmost implementation of one of these.
RELIES_ON = {hook: _relied_on(hook) for hook in HOOK_ARGUMENTS}
