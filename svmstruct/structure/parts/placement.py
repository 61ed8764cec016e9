"""Which hooks are derived from parts, and at which layer they count as lying."""

from __future__ import annotations

import inspect
from typing import NamedTuple

from svmstruct.base.errors import PluginError
from svmstruct.structure.parts.derived import DerivedHooks
from svmstruct.structure.registration import Implementation


class _Derivation(NamedTuple):
    """A hook is derived if all its `sources` exist, and none that it `yields_to` lies beside or above `parts`."""

    sources: tuple[str, ...] = ()
    yields_to: tuple[str, ...] = ("psi",)


_DERIVATIONS = {
    "psi": _Derivation(),
    "loss": _Derivation(yields_to=()),
    "psi_size": _Derivation(),
    "weight_names": _Derivation(),
    "pack": _Derivation(),
    "part_features": _Derivation(yields_to=("psi", "pack")),
    "predict": _Derivation(("decode",)),
    "most_violated": _Derivation(("decode",), ("psi", "loss")),
    "predict_batch": _Derivation(("decode",), ("psi", "pack", "predict")),
    "most_violated_batch": _Derivation(("decode",), ("psi", "pack", "loss", "most_violated")),
    "impute_batch": _Derivation(("impute",), ("psi", "pack", "loss")),
    "expectation": _Derivation(("part_marginals",)),
    "log_partition": _Derivation(("part_marginals",), ("psi", "expectation")),
    "marginals": _Derivation(("part_marginals",)),
    "predict_by_marginals": _Derivation(("part_marginals", "decode")),
    "likelihood_batch": _Derivation(("part_marginals",), ("psi", "pack", "expectation")),
    "gradients_batch": _Derivation(("part_marginals",), ("psi", "pack", "expectation", "likelihood_batch")),
    "support_batch": _Derivation(("part_marginals",), ("psi", "pack", "expectation", "likelihood_batch")),
}


def add_derived(found: dict[str, list[Implementation]], derived: DerivedHooks) -> None:
    """A derived hook lies as high as the topmost of `parts` and its sources, but below that plugin's own."""
    parts = found["parts"][0]
    levels = {hook: own[0].level for hook, own in found.items() if own}
    if "chosen" not in levels:
        raise PluginError(f"{parts.plugin}: the hook parts needs the hook chosen, which says what an output uses")
    if levels.get("psi") == parts.level:
        raise PluginError(f"{parts.plugin} has both psi and parts; keep one, since psi is derived from parts")
    for hook, (sources, yields_to) in _DERIVATIONS.items():
        is_replaced = any(levels.get(other, -1) >= parts.level for other in yields_to)
        if all(source in levels for source in sources) and not is_replaced:
            level, plugin = max((found[source][0].level, found[source][0].plugin) for source in ("parts", *sources))
            function = getattr(derived, hook)
            arguments = tuple(inspect.signature(function).parameters)
            found[hook].append(Implementation(level, plugin, function, arguments, is_derived=True))
            found[hook].sort(key=lambda one: -one.level)
