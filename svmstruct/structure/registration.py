"""Finding the hooks of each plugin, and naming the slips in how they are written."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import pluggy

from svmstruct import hookspecs
from svmstruct.base.errors import PluginError
from svmstruct.base.options import suggestion
from svmstruct.loading.plugins import Plugin
from svmstruct.structure.dependencies import BATCH_SEARCHES, HOOK_ARGUMENTS

_REMOVED_HOOKS = (
    *("pack", "part_features", "predict_batch", "most_violated_batch", "impute_batch"),
    *("likelihood_batch", "gradients_batch", "support_batch"),
)
# An override of one of these mostly extends the inherited one, and leaves in use what stands on that.
_EXTENDED_HOOKS = ("init_state", "draw", "weight_layout", "parts_batch", "parts")


class Implementation(NamedTuple):
    """One plugin's function for a hook. `blanked` names an argument for which it gets None.

    One that `is_derived` is the framework's, and stands on the plugin's parts. A plugin has an even `level`, and the
    overrides of a subclass may have the next.
    """

    level: int
    plugin: str
    function: Any
    arguments: tuple[str, ...]
    blanked: str | None = None
    is_derived: bool = False


def register(plugins: Sequence[Plugin]) -> dict[str, list[Implementation]]:
    """Each hook's implementations, topmost first.

    pluggy finds and validates them. They are then called directly, because its releases differ on arguments with
    defaults, and because an error must name the plugin at fault.
    """
    manager = pluggy.PluginManager("svmstruct")
    manager.add_hookspecs(hookspecs)
    found: dict[str, list[Implementation]] = {name: [] for name in HOOK_ARGUMENTS}
    for level, plugin in enumerate(plugins):
        _mark_overrides(plugin)
        try:
            manager.register(plugin.hooks, name=f"{plugin.name} (layer {level + 1})")
        except (pluggy.PluginValidationError, ValueError) as error:
            cause = _wrong_arguments(plugin.hooks) or " ".join(str(error).split())
            raise PluginError(f"{plugin.name}: {cause}") from None
        callers = manager.get_hookcallers(plugin.hooks) or []
        if not callers:
            raise PluginError(f"{plugin.name} has no hooks; mark its functions with @svmstruct.hookimpl")
        overrides = _overrides_on_top(plugin)
        for caller in callers:
            if caller.name in _REMOVED_HOOKS:
                step = 'CHANGELOG.md shows the upgrade, under "Batch hooks take scores"'
                raise PluginError(f"{plugin.name}: the hook {caller.name} has been removed; {step}")
            if caller.name not in HOOK_ARGUMENTS:
                hint = suggestion(caller.name, HOOK_ARGUMENTS)
                raise PluginError(f"{plugin.name}: there is no hook {caller.name!r}{hint}")
            for implementation in caller.get_hookimpls():
                if implementation.plugin is plugin.hooks:
                    own_level = 2 * level + 1 if caller.name in overrides else 2 * level
                    found[caller.name].insert(0, _bind(own_level, plugin.name, caller.name, implementation))
    return found


def _is_marked(function: Any) -> bool:
    return hasattr(function, "svmstruct_impl")


def _classes_defining(plugin: Plugin, hook: str) -> list[type]:
    """The plugin's class and its bases, as far as they define this name, nearest first."""
    return [owner for owner in type(plugin.hooks).__mro__ if hook in vars(owner)]


def _mark_overrides(plugin: Plugin) -> None:
    """A method that overrides a hook is meant as one. Unmarked, it would hide the hook and not take its place."""
    for hook in HOOK_ARGUMENTS:
        methods = [getattr(owner, hook) for owner in _classes_defining(plugin, hook)]
        if any(map(_is_marked, methods)) and inspect.isfunction(methods[0]) and not _is_marked(methods[0]):
            hookspecs.hookimpl(methods[0])


def _overrides_on_top(plugin: Plugin) -> set[str]:
    """The hooks of a subclass that count as a plugin on top of its base class.

    Inherited hooks may call an override, as with `self.psi`, and so stay in use. But a class with batch searches works
    by itself, and would not follow it.
    """
    bases = [owner for hook in BATCH_SEARCHES for owner in _classes_defining(plugin, hook)]
    if not bases:
        return set()
    order = type(plugin.hooks).__mro__
    subclasses = order[: max(map(order.index, bases))]
    return {hook for owner in subclasses for hook in vars(owner) if hook not in _EXTENDED_HOOKS}


def refuse_unmarked(plugin: Plugin) -> None:
    """A function that looks like a hook is meant as one, and going on without it would train something else."""
    hooks = plugin.hooks
    functions = [getattr(hooks, name) for name in dir(hooks) if inspect.isroutine(inspect.getattr_static(hooks, name))]
    renamed = {function.svmstruct_impl.get("specname") for function in functions if _is_marked(function)}
    for hook, allowed in HOOK_ARGUMENTS.items():
        function = getattr(hooks, hook) if inspect.isroutine(inspect.getattr_static(hooks, hook, None)) else None
        is_imported = inspect.ismodule(hooks) and getattr(function, "__module__", None) != hooks.__name__
        if function is None or _is_marked(function) or is_imported or hook in renamed:
            continue
        if hook == "arcs" and not _is_marked(getattr(hooks, "from_chosen", None)):
            continue  # a natural name for a parser's helper
        if hook == "loss" or set(inspect.signature(function).parameters) <= set(allowed):
            raise PluginError(
                f"{plugin.name}: {hook} is named as a hook; mark it with @svmstruct.hookimpl, or rename it"
            )


def _wrong_arguments(hooks: Any) -> str | None:
    for hook, allowed in HOOK_ARGUMENTS.items():
        if _is_marked(getattr(hooks, hook, None)):
            for name, parameter in inspect.signature(getattr(hooks, hook)).parameters.items():
                if name not in allowed and parameter.default is parameter.empty:
                    return f"the hook {hook} has no argument {name!r}; it may take {', '.join(allowed) or 'none'}"
    return None


def _bind(level: int, plugin: str, hook: str, implementation: pluggy.HookImpl) -> Implementation:
    if implementation.wrapper or implementation.hookwrapper:
        raise PluginError(f"{plugin}: the hook {hook} is a wrapper; layer a plain hook on top instead")
    parameters = inspect.signature(implementation.function).parameters
    arguments = tuple(name for name in parameters if name in HOOK_ARGUMENTS[hook])
    return Implementation(level, plugin, implementation.function, arguments)
