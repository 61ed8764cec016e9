"""Every name, parameter, flag and JSON key of a release is still there. Additions are free.

Each file in interfaces/ was recorded by helpers/interface.py with that release installed. Never edit one.
"""

import inspect
import pkgutil
import tomllib
from inspect import Parameter
from pathlib import Path

import pytest

import svmstruct
from helpers import interface
from helpers.kept_models import SAMPLES

RECORDS = sorted(Path(__file__).with_name("interfaces").glob("*.toml"))
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
COLLECTING = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


@pytest.fixture(params=RECORDS, ids=lambda path: path.stem)
def released(request):
    return tomllib.loads(request.param.read_text(encoding="utf-8"))


def parameters_of(written):
    namespace = {"inf": float("inf")}
    exec(f"def function{written}: pass", namespace)
    return inspect.signature(namespace["function"]).parameters


def accepts_every_call(released, current):
    """Whether each call that fits the released parameters means the same with the current ones."""
    if released == "attribute":
        return True
    if current == "attribute":
        return False
    old, new = parameters_of(released), parameters_of(current)
    old_order = [name for name in old if old[name].kind in POSITIONAL]
    new_order = [name for name in new if new[name].kind in POSITIONAL]
    if new_order[: len(old_order)] != old_order:
        return False
    takes_any_number = any(one.kind is Parameter.VAR_POSITIONAL for one in old.values())
    if takes_any_number and new_order != old_order:
        return False
    for name, parameter in old.items():
        if name not in new or new[name].kind != parameter.kind:
            return False
        if parameter.default is not Parameter.empty and new[name].default != parameter.default:
            return False
    added = [new[name] for name in new if name not in old]
    return all(one.kind in COLLECTING or one.default is not Parameter.empty for one in added)


def test_the_first_release_is_recorded():
    assert "0.1.0" in [path.stem for path in RECORDS]


def test_every_released_name_takes_what_it_took(released):
    broken = []
    for name, parameters in released["python_names"].items():
        try:
            current = interface.describe(pkgutil.resolve_name(name))
        except (AttributeError, ImportError):
            broken.append(f"{name} is gone")
            continue
        if not accepts_every_call(parameters, current):
            broken.append(f"{name}{parameters} has become {current}")
    assert not broken, "\n".join(broken)


def test_every_released_name_is_still_exported(released):
    exported = {name for name in released["python_names"] if "." not in name.partition(":")[2]}
    assert exported - interface.python_names().keys() == set()


@pytest.mark.parametrize("section", interface.WORD_LISTS)
def test_nothing_released_is_missing(released, section):
    current = interface.WORD_LISTS[section]()
    missing = {name: set(words) - set(current.get(name, ())) for name, words in released[section].items()}
    assert {name: words for name, words in missing.items() if words} == {}


def test_the_result_of_tune_keeps_its_fields():
    """Its class is not exported, so the record does not hold it."""
    sample = SAMPLES / "vectors.dat"
    tuned = svmstruct.tune(sample, "multiclass", dev=sample, grid={"C": [1]}, qp="block")
    assert tuned._fields == ("model", "best", "metric", "rows")


@pytest.mark.parametrize(
    ("current", "is_compatible"),
    [
        ("(a, b=1, *, c=2)", True),
        ("(a, b=1, d=0, *, e=0, c=2, **more)", True),
        ("(a=0, b=1, *, c=2)", True),
        ("(x, b=1, *, c=2)", False),
        ("(a, d=0, b=1, *, c=2)", False),
        ("(a, b=3, *, c=2)", False),
        ("(a, b, *, c=2)", False),
        ("(a, *, b=1, c=2)", False),
        ("(a, /, b=1, *, c=2)", False),
        ("(a, b=1)", False),
        ("(a, b=1, *, c=2, d)", False),
        ("attribute", False),
    ],
)
def test_only_additions_count_as_compatible(current, is_compatible):
    assert accepts_every_call("(a, b=1, *, c=2)", current) == is_compatible
