"""Options, declared once and used by the command line, the library and the model file."""

from __future__ import annotations

import codecs
import copy
import difflib
import math
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from svmstruct.base.errors import PluginError, UsageError
from svmstruct.base.version import __version__

_SWITCH_WORDS = dict.fromkeys(["true", "yes", "on", "1"], True) | dict.fromkeys(["false", "no", "off", "0", ""], False)


@dataclass(frozen=True)
class Option:
    """One option: `Option("max_length", int, 40, "…")` is `--max-length N` and `max_length=N`.

    `type` converts a value, whether it comes from the command line or from Python, and raises ValueError for a bad
    one. A `bool` option is a switch, with a `--no-` form. `stage` says which command takes the option; those of
    "learn" and "both" are stored in the model. `flags` replaces the flag made from the name. An option that
    `names_input` is the path of a file that is read, which no output may then overwrite. One that `is_code`
    names a function: the model stores only its name, and prediction asks for it again. One that `has_units`, such as C,
    means something only for features of a given size, so where it is given, features are not rescaled by default.

    `scope` says what the option bears on. One of "stopping" only says when training ends, so a resumed run may change
    it. One of "run" may be changed too, and may be a large or live object: it is neither stored nor sent to workers.
    One of "file" says how the file at hand is written. The model keeps its value as a hint, but for development and
    test data it counts as not given.
    """

    name: str
    type: Callable[[Any], Any] = str
    default: Any = None
    help: str = ""
    choices: Sequence[Any] | None = None
    stage: Literal["learn", "classify", "both"] = "learn"
    flags: Sequence[str] = ()
    metavar: str | None = None
    names_input: bool = False
    is_code: bool = False
    scope: Literal["model", "stopping", "run", "file"] = "model"
    has_units: bool = False

    @property
    def spellings(self) -> Sequence[str]:
        return self.flags or ("--" + self.name.replace("_", "-"),)

    def convert(self, value: Any) -> Any:
        try:
            converted = _switch(value) if self.type is bool else self.type(value)
        except (TypeError, ValueError) as error:
            raise UsageError(f"{self.spellings[0]}: {error}") from None
        if self.choices is not None and converted not in self.choices:
            raise UsageError(f"{self.spellings[0]}: {value!r} is not one of {', '.join(map(str, self.choices))}")
        return converted


def _switch(value: Any) -> bool:
    """Not `bool`, for which the string "false" is true."""
    if not isinstance(value, str):
        return bool(value)
    if value.lower() not in _SWITCH_WORDS:
        raise ValueError(f"must be True or False, not {value!r}")
    return _SWITCH_WORDS[value.lower()]


class Options(Mapping[str, Any]):
    """The value of every option of a run, read as `options.order` or `options["order"]`."""

    _scopes: Mapping[str, str] = {}  # set by `resolve_options`
    _release = __version__  # see `began_before`
    _shards = 1  # how many the run has, whether by --shards, by --cluster or by its checkpoint
    _assumed: Mapping[str, Any] = {}
    keeps_units = False  # whether the features must stay in the units of the data, unless the user says otherwise

    def __init__(self, values: Mapping[str, Any], given: Iterable[str] = ()) -> None:
        self._values = dict(values)
        self._given = frozenset(given)

    def was_given(self, name: str) -> bool:
        """Whether the user set this option, as opposed to leaving it at its default."""
        return name in self._given

    def replace(self, **values: Any) -> Options:
        changed = copy.copy(self)
        changed._values, changed._given = self._values | values, self._given | values.keys()
        changed._given -= {name for name, value in values.items() if value is None}
        return changed

    def assume(self, **values: Any) -> None:
        """Record what defaults came to for this data, so that the model stores them."""
        self._values, self._assumed = self._values | values, {**self._assumed, **values}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"no option {name!r} is declared; add it to the plugin's add_options hook")
        return self._values[name]

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Options({self._values!r})"


def resolve_options(declared: Iterable[Option], given: Mapping[str, Any]) -> Options:
    """Check and convert the given values, and fill in the defaults. None means "not given"."""
    by_name = {option.name: option for option in declared}
    values = {name: option.default for name, option in by_name.items()}
    given = {name: value for name, value in given.items() if value is not None}
    for name, value in given.items():
        if name not in by_name:
            raise UsageError(f"unknown option {name!r}{suggestion(name, by_name)}")
        values[name] = by_name[name].convert(value)
    options = Options(values, given)
    options._scopes = {name: option.scope for name, option in by_name.items()}
    options.keeps_units = any(by_name[name].has_units and values[name] is not False for name in given)
    return options


def names_with_scope(options: Options, *scopes: str) -> set[str]:
    return {name for name, scope in options._scopes.items() if scope in scopes}


def for_other_files(options: Options) -> Options:
    """The options of training, as they hold for development and test data."""
    kept = copy.copy(options)
    kept._given = options._given - names_with_scope(options, "file")
    return kept


def began_before(options: Options, release: str) -> bool:
    """Whether this run resumes one that an earlier release began, whose features and defaults it must then keep."""
    return _numbers_of(options._release) < _numbers_of(release)


def _numbers_of(release: str) -> list[int]:
    return [int(number) for number in release.split(".")]


def suggestion(word: str, known: Iterable[str]) -> str:
    """A "did you mean" clause, or nothing."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f"; did you mean {by_lower[close[0]]!r}?" if close else ""


def bounded(kind: type, low: float, high: float = math.inf, *, above: bool = False) -> Callable[[Any], Any]:
    """An option type for a finite int or float from `low` (or, with `above`, beyond it) up to `high`."""
    wanted = "a whole number" if kind is int else "a finite number"
    wanted += f" above {low:g}" if above else f" of at least {low:g}"
    wanted += f" and at most {high:g}" if high < math.inf else ""

    def convert(value: Any) -> Any:
        try:
            number = kind(value)
            exact = not isinstance(value, numbers.Real) or number == value
            if exact and math.isfinite(number) and low <= number <= high and not (above and number == low):
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        raise ValueError(f"must be {wanted}, not {value!r}")

    return convert


def path_or_value(value: Any) -> Any:
    """An option type for a file's path, or from Python the content itself."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _encoding_name(value: Any) -> str:
    try:
        "a".encode(value)  # refuses codecs that are not for text, such as base64
    except LookupError:
        raise ValueError(f"{value!r} is not a known encoding; examples are utf-8, cp1251, gbk and latin-1") from None
    return codecs.lookup(value).name


ENCODING = Option(
    "encoding", _encoding_name, metavar="NAME", help="the data's text encoding, such as cp1251 or gbk", scope="run"
)


def with_encoding(declared: Iterable[Option]) -> list[Option]:
    """The plugins' options and `ENCODING`."""
    options = list(declared)
    if is_taken(ENCODING, options):
        raise PluginError("a plugin declares the option --encoding, which svmstruct has itself; rename or remove it")
    return [*options, ENCODING]


def is_taken(option: Option, others: Iterable[Option]) -> bool:
    """Whether another option has this one's name or flag."""
    return any(option.name == other.name or set(option.spellings) & set(other.spellings) for other in others)


positive = bounded(float, 0, above=True)
DEFAULT_PATIENCE = 15

K_BEST_OPTION = Option(
    "k_best", bounded(int, 1, 10_000), stage="classify", metavar="K", help="write the K best outputs"
)
PREDICTION_OPTIONS = (
    Option(
        "jobs",
        bounded(int, 1, 1024),
        stage="both",
        metavar="N",
        help="threads for compiled plugins (default: all cores), or processes for plain-Python ones (default: none)",
        scope="run",
    ),
    Option("probabilities", bool, False, "write probabilities too (models from --learner crf)", stage="classify"),
    Option("decode", str, "best", "the best output, or the best by marginals (crf)", ("best", "marginals"), "classify"),
)

CLUSTER_OPTION = Option(
    "cluster", path_or_value, metavar="ADDRESS|local", help="work on a Dask cluster; local starts one here", scope="run"
)

# For a learner that can stop early.
DEVELOPMENT_OPTIONS = (
    Option(
        "dev",
        path_or_value,
        metavar="FILE",
        names_input=True,
        help="score this file after every pass, and stop early",
        scope="run",
    ),
    Option(
        "patience",
        bounded(int, 1),
        metavar="N",
        help=f"passes without a better score on --dev (default: {DEFAULT_PATIENCE})",
        scope="run",
    ),
)
