"""`svmstruct review`."""

from collections.abc import Sequence
from typing import Any

from svmstruct.api.folds import FOLDS
from svmstruct.api.report import on_one_line
from svmstruct.api.review import DEFAULT_TOP, Suspect, review_with
from svmstruct.cli.console import show_json
from svmstruct.cli.learn import training_parser
from svmstruct.cli.progress import showing_progress
from svmstruct.io.escaping import printable
from svmstruct.io.files import check_outputs

_WIDTH = 300


def main(argv: Sequence[str]) -> None:
    parser, run = training_parser(
        "svmstruct review --plugin NAME|FILE.py [options] TRAIN",
        "List the likely label errors: examples on which models that did not see them prefer another answer.",
        "svmstruct review {} --report review.html train.txt",
        argv,
        trains_many=True,
        writes_model=False,
    )
    parser.add_argument("--top", type=int, default=DEFAULT_TOP, metavar="N", help="list so many (default: %(default)s)")
    parser.add_argument(
        "--folds", type=int, default=FOLDS, metavar="N", help="train so many models (default: %(default)s)"
    )
    parser.add_report("write a page that draws them")
    arguments = parser.parse(argv, run.refuse_foreign)
    check_outputs([arguments.report], arguments.inputs)
    with showing_progress(arguments.quiet):
        suspects = review_with(
            run, arguments.train, arguments.top, arguments.folds, arguments.report, arguments.options
        )
    if arguments.json:
        show_json({"examples": list(map(_as_record, suspects))})
        return
    for suspect in suspects:
        print(printable(f"{suspect.place}, score {suspect.score:.3g}"), *map(printable, _in_lines(suspect)), sep="\n  ")
    if not suspects:
        print("The models agree with every label.")


def _as_record(suspect: Suspect) -> dict[str, Any]:
    return suspect.place._asdict() | {"score": suspect.score, "label": suspect.label, "prediction": suspect.prediction}


def _in_lines(suspect: Suspect) -> list[str]:
    """Of tagged words, only the stretch in which the two answers differ."""
    x, label, prediction = suspect.x, suspect.label, suspect.prediction
    words = getattr(x, "words", x)
    if all(isinstance(one, list | tuple) and len(one) == len(label) for one in (label, prediction, words)):
        differing = [t for t in range(len(words)) if label[t] != prediction[t]]
        shown = range(differing[0], differing[-1] + 1) if differing else range(len(words))
        label, prediction = (" ".join(f"{words[t]}/{y[t]}" for t in shown) for y in (label, prediction))
    values = {"input:     ": x, "label:     ": label, "prediction:": prediction}
    return [f"{name} {on_one_line(value, _WIDTH)}" for name, value in values.items()]
