"""One run's hooks: the plugins layered, checked, and stripped of searches that no longer fit Ψ or Δ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from svmstruct.base.errors import Error, PluginError
from svmstruct.base.options import K_BEST_OPTION, Option, is_taken
from svmstruct.features.pairs import PAIRS_OPTION
from svmstruct.loading.plugins import Plugin
from svmstruct.structure.dependencies import CAN_DO_WITHOUT, MEANING_FROM, RELIES_ON
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.parts.derived import DerivedHooks
from svmstruct.structure.parts.fitted import Fitted
from svmstruct.structure.parts.placement import add_derived
from svmstruct.structure.parts.searches import DECODERS, MARGINALS
from svmstruct.structure.registration import Implementation, register

# Where a hook is missing, a plugin of parts has another way to give it.
_IN_PARTS = {"predict": "decode", "most_violated": "decode", "expectation": "part_marginals"}
_IN_PARTS |= dict.fromkeys(["marginals", "predict_by_marginals"], "part_marginals")


class Hooks:
    """Calls hooks from the top plugin down. With parts, `derived` has the hooks that stand on them and their layout."""

    def __init__(self, plugins: Sequence[Plugin], fitted: Fitted | None = None) -> None:
        self.plugins = list(plugins)
        self._all = register(self.plugins)
        self.derived = DerivedHooks(self, fitted)
        if self._all["parts"] or self._all["parts_batch"]:
            add_derived(self._all, self.derived)
        self._valid = {hook: self._still_valid(hook) for hook in self._all}
        self._topmost: dict[tuple[str, ...], str | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Hooks, (self.plugins, self.derived.fitted)

    def is_derived(self, hook: str) -> bool:
        return self.has(hook) and self._valid[hook][0].is_derived

    def runs_in_threads(self, search: str | None) -> bool:
        """Whether this hook stands on a batch search, and so calls no plain Python for each example."""
        if search is None or not self.is_derived(search):
            return False
        if search == "expectation":
            return self.topmost(*MARGINALS) != "part_marginals"
        return search in ("most_violated_slack", "k_best") or self.topmost(*DECODERS) != "decode"

    def _replaced_above(self, found: Implementation, hooks: Sequence[str]) -> str | None:
        """The first of these hooks that lies above this one."""
        return next((hook for hook in hooks if self._all[hook] and self._all[hook][0].level > found.level), None)

    def _still_valid(self, hook: str) -> list[Implementation]:
        valid = [found for found in self._all[hook] if not self._replaced_above(found, RELIES_ON[hook])]
        if hook in CAN_DO_WITHOUT:
            argument = CAN_DO_WITHOUT[hook]
            for place, found in enumerate(valid):
                if self._replaced_above(found, [MEANING_FROM[argument]]):
                    valid[place] = found._replace(blanked=argument)
        return valid

    def has(self, hook: str) -> bool:
        return bool(self._valid[hook])

    def names(self, hook: str, argument: str) -> bool:
        return self.has(hook) and argument in self._valid[hook][0].arguments

    def owner(self, hook: str) -> str:
        return self._valid[hook][0].plugin

    def topmost(self, *hooks: str) -> str | None:
        """Which of these hooks lies highest; the first named wins within a plugin."""
        if hooks not in self._topmost:
            present = [hook for hook in hooks if self.has(hook)]
            self._topmost[hooks] = max(present, key=lambda hook: self._valid[hook][0].level, default=None)
        return self._topmost[hooks]

    def missing(self, purpose: str, *hooks: str) -> PluginError:
        """The error for a run that needs one of these hooks and has none that it can use."""
        names = " + ".join(plugin.name for plugin in self.plugins) or "an empty list of plugins"
        instead = _IN_PARTS.get(hooks[0]) if self.is_derived("psi") else None
        wanted = [instead, *hooks] if instead and not self._all[instead] else hooks
        message = f"{purpose} needs the hook {' or '.join(wanted)}, which {names} does not provide"
        for hook in hooks:
            for stale in self._all[hook][:1]:
                if changed := self._replaced_above(stale, RELIES_ON[hook]):
                    top = self._all[changed][0].plugin
                    owner = "its base class" if stale.plugin == top else stale.plugin
                    return PluginError(f"{message}: the {hook} of {owner} does not fit the {changed} of {top}")
        if self.is_derived("predict") and hooks[0].startswith("most_violated") and not self.has("oracle_batch"):
            return PluginError(f"{message}: decode serves only margin rescaling, with the loss that parts give")
        return PluginError(message)

    def first(self, hook: str, /, **arguments: Any) -> Any:
        """The topmost answer that is not None, or None."""
        for found in self._valid[hook]:
            if "scores" in found.arguments and "scores" not in arguments:
                found, arguments = self._with_scores(found, arguments)
            answer = _call(hook, found, arguments)
            if answer is not None:
                return answer
        return None

    def _with_scores(self, found: Implementation, arguments: dict[str, Any]) -> tuple[Implementation, dict[str, Any]]:
        """A search of a plugin of parts may name `scores` instead of `w`. For any other, the name means nothing."""
        if not self.is_derived("psi"):
            return found._replace(arguments=tuple(name for name in found.arguments if name != "scores")), arguments
        return found, arguments | {"scores": self.derived.scores(arguments["state"], arguments["w"], arguments["x"])}

    def answer(self, hook: str, /, **arguments: Any) -> Any:
        """Like `first`, for a hook that must answer."""
        answer = self.first(hook, **arguments)
        if answer is None:
            if not self.has(hook):
                raise self.missing("this", hook)
            raise _no_answer(self.owner(hook), hook)
        return answer

    def bound(self, hook: str, *names: str) -> Callable[..., Any]:
        """`answer` as a function of these arguments by position, which is quicker to call for example after example."""
        if len(self._valid[hook]) != 1 or self._valid[hook][0].blanked is not None:
            return self._by_position(hook, names)
        [found] = self._valid[hook]
        function, places = found.function, [(name, names.index(name)) for name in found.arguments]

        def call(*values: Any) -> Any:
            arguments = {}
            for name, place in places:
                arguments[name] = values[place]
            try:
                answer = function(**arguments)
            except (Error, MemoryError):
                raise
            except Exception as error:
                raise _failure(found.plugin, hook, error) from error
            if answer is None:
                raise _no_answer(found.plugin, hook)
            return answer

        return call

    def _by_position(self, hook: str, names: Sequence[str]) -> Callable[..., Any]:
        return lambda *values: self.answer(hook, **dict(zip(names, values, strict=True)))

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

    def psi_size(self, state: Any) -> int | None:
        """The length of Ψ, if a plugin states it. Kernels trust it, so all plugins that share this Ψ must agree."""
        sizes = {found.plugin: _call("psi_size", found, {"state": state}) for found in self._valid["psi_size"]}
        stated = {size for size in sizes.values() if size is not None}
        if len(stated) > 1:
            claims = " and ".join(f"{size} in {plugin}" for plugin, size in sizes.items())
            raise HookFailure(f"psi_size is {claims}, for the same psi", "psi_size")
        return stated.pop() if stated else None

    def declared_options(self) -> list[Option]:
        """The plugins' options, lowest plugin first, and those that the core adds to a structure like theirs."""
        own = self.collect("add_options")
        return [*(option for option in self._for_structure() if not is_taken(option, own)), *own]

    def _for_structure(self) -> list[Option]:
        options = [PAIRS_OPTION] if self.derived.is_fitted else []
        return [*options, K_BEST_OPTION] if self.has("k_best") or self.has("outputs") else options

    def leaves_to_core(self, option: Option) -> bool:
        """Whether no plugin gives the option's name or flag a meaning of its own."""
        return not is_taken(option, [own for own in self.collect("add_options") if own is not option])

    def options(self, stage: str) -> list[Option]:
        """Those for "learn" or "classify"; of two with one name, the upper plugin's."""
        declared = {option.name: option for option in self.declared_options()}
        return [option for option in declared.values() if option.stage in (stage, "both")]

    def collect(self, hook: str, /, **arguments: Any) -> list[Any]:
        """The items of every plugin's answer, lowest plugin first."""
        return [item for found in reversed(self._valid[hook]) for item in _call(hook, found, arguments) or ()]


def _call(hook: str, found: Implementation, arguments: dict[str, Any]) -> Any:
    if found.blanked is not None:
        arguments = arguments | {found.blanked: None}
    try:
        return found.function(**{name: arguments[name] for name in found.arguments})
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise _failure(found.plugin, hook, error) from error


def _failure(plugin: str, hook: str, error: Exception) -> HookFailure:
    return HookFailure(f"{plugin}: the hook {hook} raised {type(error).__name__}: {error}", hook)


def _no_answer(plugin: str, hook: str) -> HookFailure:
    return HookFailure(f"{plugin}: the hook {hook} returned None, which is never an answer", hook)
