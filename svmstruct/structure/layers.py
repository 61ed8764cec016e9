"""One run's hooks: the plugins layered, checked, and stripped of searches that no longer fit Ψ or Δ."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pluggy

from svmstruct import hookspecs
from svmstruct.base.errors import Error, PluginError
from svmstruct.base.options import Option, suggestion
from svmstruct.loading.plugins import Plugin

_SEARCHES = ("outputs", "predict", "k_best")
_ORACLES = ("most_violated", "most_violated_slack", "best_per_loss")

# A hook is ignored in every plugin that lies below the topmost implementation of one of these.
_DEPENDS_ON = {
    "predict": ("psi",),
    "k_best": ("psi", "outputs"),
    **dict.fromkeys(_ORACLES, ("psi", "loss")),
    **dict.fromkeys(("expectation", "marginals", "predict_by_marginals"), ("psi", "outputs")),
    "log_partition": ("psi", "outputs", "expectation"),
    **dict.fromkeys(("likelihood_batch", "support_batch"), ("psi", "pack", "outputs", "expectation")),
    "initial_constraints": ("psi",),
    "psi_size": ("psi",),
    "weight_names": ("psi",),
    "default_c": ("psi", "loss"),
    "save_state": ("init_state",),
    "load_state": ("init_state",),
    "predict_batch": ("psi", "pack", *_SEARCHES),
    "most_violated_batch": ("psi", "loss", "pack", "outputs", *_ORACLES),
}
HOOK_ARGUMENTS = {
    name: tuple(inspect.signature(function).parameters)
    for name, function in vars(hookspecs).items()
    if hasattr(function, "svmstruct_spec") and inspect.isfunction(function)
}


class _Implementation(NamedTuple):
    level: int
    plugin: str
    function: Any
    arguments: tuple[str, ...]


class HookFailure(PluginError):
    """A hook raised an exception, which is the `__cause__`, or broke its contract."""

    def __init__(self, message: str, hook: str = "") -> None:
        super().__init__(message)
        self.hook = hook
        self.example: int | None = None

    def __str__(self) -> str:
        return super().__str__() + ("" if self.example is None else f" (example {self.example + 1})")


class Hooks:
    """Calls hooks from the top plugin down."""

    def __init__(self, plugins: Sequence[Plugin]) -> None:
        self.plugins = list(plugins)
        self._all = _register(self.plugins)
        self._valid = {
            name: [found for found in implementations if found.level >= self._floor(name)]
            for name, implementations in self._all.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Hooks, (self.plugins,)

    def _floor(self, hook: str) -> int:
        return max((self._all[other][0].level for other in _DEPENDS_ON.get(hook, ()) if self._all[other]), default=0)

    def has(self, hook: str) -> bool:
        return bool(self._valid[hook])

    def owner(self, hook: str) -> str:
        return self._valid[hook][0].plugin

    def topmost(self, *hooks: str) -> str | None:
        """Which of these hooks lies highest; the first named wins within a plugin."""
        present = [hook for hook in hooks if self.has(hook)]
        return max(present, key=lambda hook: self._valid[hook][0].level, default=None)

    def missing(self, purpose: str, *hooks: str) -> PluginError:
        """The error for a run that needs one of these hooks and has none that it can use."""
        names = " + ".join(plugin.name for plugin in self.plugins) or "an empty list of plugins"
        message = f"{purpose} needs the hook {' or '.join(hooks)}, which {names} does not provide"
        for hook in hooks:
            if self._all[hook]:
                replaced = [self._all[other][0] for other in _DEPENDS_ON[hook] if self._all[other]]
                top = max(replaced, key=lambda found: found.level)
                changed = "psi or loss" if hook in _ORACLES else "psi"
                message += f": the {hook} of {self._all[hook][0].plugin} does not fit the {changed} of {top.plugin}"
                break
        return PluginError(message)

    def first(self, hook: str, /, **arguments: Any) -> Any:
        """The topmost answer that is not None, or None."""
        for found in self._valid[hook]:
            answer = _call(hook, found, arguments)
            if answer is not None:
                return answer
        return None

    def answer(self, hook: str, /, **arguments: Any) -> Any:
        """Like `first`, for a hook that must answer."""
        answer = self.first(hook, **arguments)
        if answer is None:
            if not self.has(hook):
                raise self.missing("this", hook)
            raise HookFailure(f"{self.owner(hook)}: the hook {hook} returned None, which is never an answer", hook)
        return answer

    def each(self, hook: str, /, **arguments: Any) -> Iterable[Any]:
        """Go through the items that a hook answers with, blaming it for errors in a generator's body too."""
        return self.guarded(hook, self.answer(hook, **arguments))

    def guarded(self, hook: str, items: Iterable[Any]) -> Iterable[Any]:
        try:
            yield from items
        except (Error, MemoryError):
            raise
        except Exception as error:
            raise _failure(self.owner(hook), hook, error) from error

    def options(self, stage: str) -> list[Option]:
        """The plugins' options for "learn" or "classify"; of two with one name, the upper plugin's."""
        declared = {option.name: option for option in self.collect("add_options")}
        return [option for option in declared.values() if option.stage in (stage, "both")]

    def collect(self, hook: str, /, **arguments: Any) -> list[Any]:
        """The items of every plugin's answer, lowest plugin first."""
        return [item for found in reversed(self._valid[hook]) for item in _call(hook, found, arguments) or ()]


def _call(hook: str, found: _Implementation, arguments: dict[str, Any]) -> Any:
    try:
        return found.function(**{name: arguments[name] for name in found.arguments})
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise _failure(found.plugin, hook, error) from error


def _failure(plugin: str, hook: str, error: Exception) -> HookFailure:
    return HookFailure(f"{plugin}: the hook {hook} raised {type(error).__name__}: {error}", hook)


def _register(plugins: Sequence[Plugin]) -> dict[str, list[_Implementation]]:
    """Each hook's implementations, topmost first.

    pluggy finds and validates them. They are then called directly, because its releases differ on arguments with
    defaults, and because an error must name the plugin at fault.
    """
    manager = pluggy.PluginManager("svmstruct")
    manager.add_hookspecs(hookspecs)
    found: dict[str, list[_Implementation]] = {name: [] for name in HOOK_ARGUMENTS}
    for level, plugin in enumerate(plugins):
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


def _wrong_arguments(hooks: Any) -> str | None:
    for hook, allowed in HOOK_ARGUMENTS.items():
        if hasattr(getattr(hooks, hook, None), "svmstruct_impl"):
            for name, parameter in inspect.signature(getattr(hooks, hook)).parameters.items():
                if name not in allowed and parameter.default is parameter.empty:
                    return f"the hook {hook} has no argument {name!r}; it may take {', '.join(allowed) or 'none'}"
    return None


def _bind(level: int, plugin: str, hook: str, implementation: pluggy.HookImpl) -> _Implementation:
    if implementation.wrapper or implementation.hookwrapper:
        raise PluginError(f"{plugin}: the hook {hook} is a wrapper; layer a plain hook on top instead")
    parameters = inspect.signature(implementation.function).parameters
    arguments = tuple(name for name in parameters if name in HOOK_ARGUMENTS[hook])
    return _Implementation(level, plugin, implementation.function, arguments)
