"""Finding the hooks of each plugin, and naming the slips in how they are written."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import pluggy

from svmstruct import hookspecs
from svmstruct.base.errors import PluginError
from svmstruct.base.options import suggestion
from svmstruct.loading.plugins import Plugin
from svmstruct.structure.dependencies import HOOK_ARGUMENTS, RELIES_ON

log = logging.getLogger("svmstruct")


class Implementation(NamedTuple):
    """One plugin's function for a hook. `blanked` names an argument for which it gets None.

    One that `is_derived` is the framework's, and stands on the plugin's parts.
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
        for caller in callers:
            if caller.name not in HOOK_ARGUMENTS:
                hint = suggestion(caller.name, HOOK_ARGUMENTS)
                raise PluginError(f"{plugin.name}: there is no hook {caller.name!r}{hint}")
            for implementation in caller.get_hookimpls():
                if implementation.plugin is plugin.hooks:
                    found[caller.name].insert(0, _bind(level, plugin.name, caller.name, implementation))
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
            log.warning("%s: %s overrides a hook without @svmstruct.hookimpl; it is taken as one", plugin.name, hook)
            hookspecs.hookimpl(methods[0])


def warn_of_stale_batch_hooks(plugin: Plugin) -> None:
    """Inherited hooks stay in use, as they may call `self.psi`. Batch hooks hardly ever do."""
    batch_hooks = [hook for hook, arguments in HOOK_ARGUMENTS.items() if "data" in arguments]
    for changed in ("psi", "loss"):
        changers = _classes_defining(plugin, changed)
        for hook in batch_hooks:
            owners = _classes_defining(plugin, hook)
            is_inherited = bool(owners) and owners[0] in changers[1:]
            if is_inherited and changed in RELIES_ON[hook] and _is_marked(getattr(plugin.hooks, hook)):
                log.warning(
                    f"{plugin.name} overrides {changed}, but inherits {hook}, which may not follow it; give the new "
                    f"{changed} as a plugin of its own on top, or try this one with `svmstruct check`"
                )
                return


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
