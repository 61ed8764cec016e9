"""`svmstruct tune`."""

import csv
import shlex
from collections.abc import Sequence
from typing import Any

from svmstruct.api.folds import FOLDS
from svmstruct.api.grid import tunable
from svmstruct.api.tuning import tune_with
from svmstruct.base.options import Option
from svmstruct.base.scores import Table
from svmstruct.cli.console import show_json, show_table
from svmstruct.cli.learn import training_parser
from svmstruct.cli.progress import showing_progress
from svmstruct.io.escaping import printable
from svmstruct.io.files import check_outputs, refuse_data


def _grid(entries: Sequence[str]) -> dict[str, list[str]]:
    """Values without a name are those of C. A value with a comma stands in double quotes."""
    grid: dict[str, list[str]] = {}
    for entry in entries:
        name, values = entry.split("=", 1) if "=" in entry else ("", entry)
        grid.setdefault(name or "C", []).extend(value for row in csv.reader(values.splitlines()) for value in row)
    return grid


def main(argv: Sequence[str]) -> None:
    parser, run = training_parser(
        "svmstruct tune --plugin NAME|FILE.py [--dev FILE | --folds N] [options] TRAIN MODEL",
        "Choose C, the CRF's penalties or a plugin's options, and write the best model.",
        "svmstruct tune {} --dev dev.txt train.txt my.model",
        argv,
        trains_many=True,
    )
    scoring = parser.add_mutually_exclusive_group()
    scoring.add_argument("--dev", metavar="FILE", help="score on this file")
    scoring.add_argument("--folds", type=int, default=FOLDS, metavar="N", help=f"or cross-validate (default: {FOLDS})")
    parser.add_argument(
        "--grid",
        action="append",
        default=[],
        metavar="NAME=V,V,…",
        help="values to try for an option of the learner or the plugin; repeat it for combinations "
        "(default: around the learner's default, widened while the best lies at an edge)",
    )
    parser.add_argument("--metric", metavar="NAME", help="what to optimise (default: the plugin's main score)")
    arguments = parser.parse(argv, run.refuse_foreign)
    grid = _grid(arguments.grid)
    side_files = [path for name, values in grid.items() if tunable(run, name).names_input for path in values]
    check_outputs([arguments.model], [arguments.train, arguments.dev, *arguments.inputs, *side_files])
    refuse_data([arguments.model])
    with showing_progress(arguments.quiet):
        tuned = tune_with(
            run, arguments.train, arguments.dev, arguments.folds, grid, arguments.metric, arguments.options
        )
        tuned.model.save(arguments.model)
    flags = shlex.join(word for name, value in tuned.best.items() for word in _as_flag(tunable(run, name), value))
    if arguments.json:
        show_json({"best": tuned.best, "flags": flags, "metric": tuned.metric, "rows": tuned.rows})
        return
    best = {name: value for name, value in tuned.best.items() if name in tuned.rows[0]}
    rows = [[*row.values(), "← best" if best.items() <= row.items() else ""] for row in tuned.rows]
    title = "Development scores" if arguments.dev else f"Means of {arguments.folds} folds"
    show_table(Table(title, [*tuned.rows[0], ""], rows))
    print(f"\nTo repeat the best, add these to the options that you gave: {printable(flags)}")


def _as_flag(option: Option, value: Any) -> list[str]:
    flag = option.spellings[0]
    if option.type is not bool:
        return [flag, str(value)]
    if value:
        return [flag]
    return [] if option.default is False else [f"--no-{flag.removeprefix('--')}"]
