"""Which hooks are derived from parts, and at which layer they count as lying."""

from __future__ import annotations

import inspect
from typing import NamedTuple

from svmstruct.base.errors import PluginError
from svmstruct.structure.dependencies import BATCH_SEARCHES
from svmstruct.structure.parts.derived import DerivedHooks
from svmstruct.structure.parts.searches import DECODERS, MARGINALS
from svmstruct.structure.registration import Implementation

Found = dict[str, list[Implementation]]


class _Derivation(NamedTuple):
    """A hook is derived if one of each of its `needs` exists, and none that it `yields_to` lies beside or above the
    parts."""

    needs: tuple[tuple[str, ...], ...] = ()
    yields_to: tuple[str, ...] = ("psi",)


_DERIVATIONS = {
    "psi": _Derivation(),
    "loss": _Derivation(yields_to=()),
    "psi_size": _Derivation(),
    "weight_names": _Derivation(),
    "predict": _Derivation((DECODERS,)),
    "k_best": _Derivation((("k_best_batch", "arcs"),)),
    "most_violated": _Derivation((DECODERS,), ("psi", "loss")),
    "most_violated_slack": _Derivation((("arcs",),), ("psi", "loss")),
    "impute": _Derivation((DECODERS, ("hidden",)), ("psi", "impute")),
    "expectation": _Derivation((MARGINALS,)),
    "log_partition": _Derivation((MARGINALS,), ("psi", "expectation")),
    "marginals": _Derivation((MARGINALS,)),
    "predict_by_marginals": _Derivation((MARGINALS, DECODERS), ("psi", "outputs")),
}


def add_derived(found: Found, derived: DerivedHooks) -> None:
    """A derived hook lies as high as the topmost of the parts and what it needs, but below that plugin's own."""
    parts = _topmost_parts(found)
    levels = {hook: own[0].level for hook, own in found.items() if own}
    derivations = dict(_DERIVATIONS)
    if "arcs" in levels:
        derivations |= _for_lattice(found)
    elif "counted_loss" in levels:
        raise PluginError(
            f"{found['counted_loss'][0].plugin}: the hook counted_loss needs a lattice, from the hook arcs"
        )
    if levels.get("oracle_batch", -1) >= parts.level:  # which answers for the loss beside it
        derivations["most_violated"] = _Derivation((("oracle_batch",),))
        if "power" in found["oracle_batch"][0].arguments:
            derivations["most_violated_slack"] = derivations["most_violated"]
    for hook, (needs, yields_to) in derivations.items():
        sources = [[found[source][0] for source in sources if source in levels] for sources in needs]
        is_replaced = any(levels.get(other, -1) >= parts.level for other in yields_to)
        if all(sources) and not is_replaced:
            top = max([parts, *(one for own in sources for one in own)], key=lambda one: one.level)
            function = getattr(derived, hook)
            arguments = tuple(inspect.signature(function).parameters)
            found[hook].append(Implementation(top.level, top.plugin, function, arguments, is_derived=True))
            found[hook].sort(key=lambda one: -one.level)


def _for_lattice(found: Found) -> dict[str, _Derivation]:
    arcs = found["arcs"][0]
    sees_gold = "y" in arcs.arguments
    if not found["from_chosen"]:
        raise PluginError(f"{arcs.plugin}: the hook arcs needs the hook from_chosen, which makes y from a derivation")
    if sees_gold and not found["loss"]:
        raise PluginError(
            f"{arcs.plugin}: the hook arcs names y, and so needs the hook loss, which its costs add up to"
        )
    if sees_gold:
        return dict.fromkeys(["most_violated", "most_violated_slack"], _Derivation((("arcs",),)))
    return {}


def _topmost_parts(found: Found) -> Implementation:
    """Batch searches read what their own plugin packed, so those below another plugin's parts are dropped."""
    parts = max(found["parts_batch"][:1] + found["parts"][:1], key=lambda one: one.level)
    hook, needed = ("parts_batch", "weight_layout") if parts in found["parts_batch"] else ("parts", "chosen")
    if not found[needed]:
        purpose = "what an output uses" if needed == "chosen" else "where the weights lie"
        raise PluginError(f"{parts.plugin}: the hook {hook} needs the hook {needed}, which says {purpose}")
    if found["psi"] and found["psi"][0].level == parts.level:
        raise PluginError(f"{parts.plugin} has both psi and {hook}; keep one, since psi is derived from parts")
    outranked = {one.level for one in found["parts_batch"] if one.level < parts.level}
    for search in (*BATCH_SEARCHES, "from_chosen", "arcs"):
        found[search] = [one for one in found[search] if one.level not in outranked]
    return parts
