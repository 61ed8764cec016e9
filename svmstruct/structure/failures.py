"""The error of a hook that failed."""

from svmstruct.base.errors import PluginError


class HookFailure(PluginError):
    """A hook raised an exception, which is the `__cause__`, or broke its contract."""

    def __init__(self, message: str, hook: str = "") -> None:
        super().__init__(message)
        self.hook = hook
        self.example: int | None = None

    def __str__(self) -> str:
        return super().__str__() + ("" if self.example is None else f" (example {self.example + 1})")
