"""Hooks that are watched for changing their inputs."""

from __future__ import annotations

import copy
import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from svmstruct.io.plain_data import encode
from svmstruct.structure.failures import HookFailure
from svmstruct.structure.layers import Hooks
from svmstruct.structure.searches import Structure, same
from svmstruct.testing.trial import MOST_OUTPUTS

# Taking the state's fingerprint is slow, and a hook that changes the state does so early.
_CALLS_WITH_STATE = 2


class WatchedHooks(Hooks):
    def __init__(self, structure: Structure) -> None:
        super().__init__(structure.hooks.plugins, structure.hooks.derived.fitted)
        self._structure = structure
        self.calls: Counter[str] = Counter()

    def first(self, hook: str, /, **arguments: Any) -> Any:
        if not self.has(hook):
            return None
        if self.is_derived(hook):  # the hooks that it calls are watched
            return super().first(hook, **arguments)
        self.calls[hook] += 1
        before = {name: copy.deepcopy(arguments[name]) for name in ("x", "y", "y_hat") if name in arguments}
        before = {name: value for name, value in before.items() if same(value, arguments[name])}
        state = self._fingerprint() if self.calls[hook] <= _CALLS_WITH_STATE else None
        answer = super().first(hook, **arguments)
        if isinstance(answer, Iterator):
            answer = list(itertools.islice(self.guarded(hook, answer), MOST_OUTPUTS + 1))
        changed: list[str] = [name for name, value in before.items() if not same(value, arguments[name])]
        if changed or (state is not None and state != self._fingerprint()):
            raise HookFailure(f"it changes its argument {(changed or ['state'])[0]}; work on a copy", hook)
        return answer

    def bound(self, hook: str, *names: str) -> Callable[..., Any]:
        """Without the shortcut, which would pass `first` by."""
        return self._by_position(hook, names)

    def _fingerprint(self) -> bytes:
        arrays: list[Any] = []
        digest = hashlib.sha1(json.dumps(encode(self._structure.saved_state(), arrays)).encode())
        for array in arrays:
            digest.update(array.tobytes())
        return digest.digest()
