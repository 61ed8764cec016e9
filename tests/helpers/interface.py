"""Describes the interface of the installed svmstruct, by way of its public API alone.

`python -m helpers.interface FILE`, run in tests/ with a release installed, records that release in FILE.
"""

import argparse
import ast
import contextlib
import importlib
import inspect
import io
import json
import re
import sys
import tempfile
from importlib.metadata import distribution, entry_points
from pathlib import Path
from unittest import mock

import svmstruct
from helpers.kept_models import MODELS, SAMPLES
from svmstruct import hookspecs
from svmstruct.cli import main

CORE_MODULES = ["svmstruct", "svmstruct.blocks", "svmstruct.sklearn", "svmstruct.testing"]
SAMPLE_OF = {
    "multiclass": "vectors.dat",
    "taxonomy": "topics.txt",
    "chain": "sequences.dat",
    "tagger": "columns.conll",
    "ner": "names.conll",
    "pcfg": "trees.mrg",
}
TRAININGS = [*((plugin, learner) for plugin in SAMPLE_OF for learner in ("svm", "crf")), ("pcfg", "mle")]
OPERATORS = ["__call__", "__contains__", "__enter__", "__getitem__", "__iter__", "__len__"]
# What lies inside these is keyed by the user's labels.
KEYED_BY_DATA = {"strongest"}


# Python names


def python_names():
    """Each public name with its parameters, or "attribute" if it is not called."""
    packages = [path.parent.name for path in (Path(svmstruct.__file__).parents[1] / "plugins").glob("*/__init__.py")]
    names = {}
    for module in map(importlib.import_module, [*CORE_MODULES, *sorted(packages)]):
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            names[f"{module.__name__}:{name}"] = describe(value)
            for member in _public_members(value):
                names[f"{module.__name__}:{name}.{member}"] = describe(getattr(value, member))
    for marker in ("hookimpl", "hookspec"):
        names[f"svmstruct.hookspecs:{marker}"] = describe(getattr(hookspecs, marker))
    return names


def _public_members(value):
    if not isinstance(value, type):
        return []
    members = {name for base in value.__mro__ if _is_ours(base) for name in vars(base)}
    members -= set(getattr(value, "__dataclass_fields__", ()))  # the constructor's parameters name them
    return sorted(
        name for name in members if name in OPERATORS or not name.startswith("_") if not _is_set_by_sklearn(name)
    )


def _is_set_by_sklearn(name):
    return name.startswith("set_") and name.endswith("_request")


def _is_ours(value):
    return getattr(value, "__module__", "").startswith(("svmstruct", "svmapi"))


def describe(value):
    """The parameters as they would be written in a `def`, without annotations."""
    if not callable(value) or not _is_ours(inspect.unwrap(value)):
        return "attribute"
    try:
        parameters = list(inspect.signature(value).parameters.values())
    except ValueError:  # the constructor of a built-in base, such as Exception
        return "attribute"
    if type(value).__name__ == "_Intrinsic":  # numba passes the first argument itself
        parameters = parameters[1:]
    plain = [one.replace(annotation=one.empty, default=_written_default(one)) for one in parameters]
    return str(inspect.Signature(plain))


class _Source(str):
    __repr__ = str.__str__


def _written_default(parameter):
    if parameter.default is parameter.empty:
        return parameter.empty
    if isinstance(parameter.default, type | float):
        return _Source(getattr(parameter.default, "__name__", repr(parameter.default)))
    try:
        ast.literal_eval(repr(parameter.default))
    except (SyntaxError, ValueError):
        return _Source("...")
    return parameter.default


def hooks():
    """Each hook's arguments, and whether one plugin answers it or all do."""
    found = {}
    for name, function in vars(hookspecs).items():
        if inspect.isfunction(function) and hasattr(function, "svmstruct_spec"):
            answers = "first" if function.svmstruct_spec["firstresult"] else "all"
            found[name] = [*inspect.signature(function).parameters, f"answers={answers}"]
    return found


def entry_point_names():
    found = {}
    for point in distribution("svmstruct").entry_points:
        found.setdefault(point.group, []).append(point.name)
    return found


# Options and flags


def options():
    """The keywords of `learn` and `load`, for each plugin and learner."""
    return {f"{plugin} {learner}": _option_names(plugin, learner) for plugin, learner in TRAININGS}


def _option_names(plugin, learner):
    names = []

    class Listener:
        @svmstruct.hookimpl
        def read_examples(self, options):
            names.extend(options)
            raise svmstruct.InputError("the options are known, so there is no need to train")

    with contextlib.suppress(svmstruct.InputError):
        svmstruct.learn(SAMPLES / SAMPLE_OF[plugin], [plugin, Listener()], learner=learner)
    return sorted(names)


def flags():
    """Each command's flags: `--switch`, `--flag=` if it takes a value, and `--flag=choice` for each choice."""
    commands = ["convert", "fetch", "inspect", "new", "plugins", "reproduce"]
    for command in ("learn", "tune"):
        commands += [f"{command} --plugin {plugin} --learner {learner}" for plugin, learner in TRAININGS]
    for command in ("classify", "evaluate", "check"):
        commands += [f"{command} --plugin {plugin}" for plugin in SAMPLE_OF]
    found = {f"svmstruct {command}": _parser_flags(command) for command in commands}
    for script in entry_points(group="console_scripts"):
        if script.module.startswith("svmstruct_"):
            help_text = _output_of(script.load(), ["-?"])
            found[script.name] = sorted(set(re.findall(r"^ *(--?\S) ", help_text, re.MULTILINE)))
    return found


def _parser_flags(command):
    # The parser itself is read, because its help leaves some flags out.
    printing = mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True)
    with printing as print_help, contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
    parser = print_help.call_args.args[0]
    found = []
    for action in parser._actions:
        choices = action.metavar.split("|") if "|" in (action.metavar or "") else []
        for flag in action.option_strings:
            found.append(flag if action.nargs == 0 else f"{flag}=")
            found += [f"{flag}={choice}" for choice in choices if choice == choice.lower()]
    return sorted(found)


def _output_of(program, arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = program([str(argument) for argument in arguments])
    assert status == 0, arguments
    return output.getvalue()


# JSON


def json_keys():
    """The keys that each command prints, with a dot between the levels."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = _general_keys()
        for plugin, learner in TRAININGS:
            found |= _keys_of_a_model(plugin, learner)
    return found


def _general_keys():
    vectors = SAMPLES / "vectors.dat"
    tuning = ["--plugin", "multiclass", "--qp", "block", "--grid", "C=1,2", vectors, "tuned"]
    found = {
        "plugins": _keys("plugins"),
        "tune --dev": _keys("tune", "--dev", vectors, *tuning),
        "tune --folds": _keys("tune", "--folds", 2, *tuning),
        "check": _keys("check", "--plugin", "multiclass", "--rounds", 1, vectors),
    }
    for name in ("multiclass-text", "multiclass-table", "multiclass-kernel"):
        found[f"inspect {name}"] = _keys("inspect", MODELS / f"{name}.model")
    return found


def _keys_of_a_model(plugin, learner):
    sample = SAMPLES / SAMPLE_OF[plugin]
    model = f"{plugin}-{learner}.model"
    solver = ["--qp", "block"] if learner == "svm" else []
    found = {
        "learn": _keys("learn", "--plugin", plugin, "--learner", learner, *solver, sample, model),
        "inspect": _keys("inspect", model),
        "classify": _keys("classify", sample, model, "predicted"),
    }
    if learner == "svm":
        found["evaluate"] = _keys("evaluate", "--plugin", plugin, sample, "predicted")
    if plugin == "ner":
        probabilities = ["--probabilities"] if learner == "crf" else []
        _output_of(main, ["classify", "--output", "jsonl", *probabilities, sample, model, "entities"])
        lines = Path("entities").read_text(encoding="utf-8")
        found["classify --output jsonl"] = sorted(key_paths([json.loads(line) for line in lines.splitlines()]))
    return {f"{command} {plugin} {learner}": keys for command, keys in found.items()}


def experiment_keys():
    """Apart from the other keys, because this command takes longer than all the others together."""
    return {"reproduce parsing": _keys("reproduce", "parsing", "--treebank", "toy")}


def _keys(*arguments):
    return sorted(key_paths(json.loads(_output_of(main, [*arguments, "--json"]))))


def key_paths(value):
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item)}
    if not isinstance(value, dict):
        return set()
    paths = set(value)
    for key in value.keys() - KEYED_BY_DATA:
        paths |= {f"{key}.{path}" for path in key_paths(value[key])}
    return paths


WORD_LISTS = {
    section.__name__: section for section in (hooks, entry_point_names, options, flags, json_keys, experiment_keys)
}


def record(path):
    """One line for each name or command, so that the file can be read and searched."""
    sections = {"python_names": python_names()} | {name: section() for name, section in WORD_LISTS.items()}
    with open(path, "x", encoding="utf-8") as file:
        for title, entries in sections.items():
            print(f"[{title}]", file=file)
            for name, value in entries.items():
                print(f'"{name}" = {json.dumps(value, ensure_ascii=False)}', file=file)
            print(file=file)


if __name__ == "__main__":
    record(sys.argv[1])
