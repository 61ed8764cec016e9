"""`svmstruct suggest`."""

from collections.abc import Sequence

from svmstruct.api.suggestion import DEFAULT_TOP, suggest
from svmstruct.base.errors import UsageError
from svmstruct.base.scores import Table
from svmstruct.cli.arguments import Parser
from svmstruct.cli.classify import parse_with_model
from svmstruct.cli.console import show_json, show_table
from svmstruct.io.files import check_outputs

# These would change what is written, which is here the examples themselves.
_OF_CLASSIFY = ("top", "k_best", "scores", "probabilities")


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "svmstruct suggest [--plugin FILE.py] [options] POOL MODEL [OUT]",
        "Pick the examples to label next: those that the model is least sure of, without near-duplicates.",
        "svmstruct suggest --top 200 unlabelled.jsonl my.model next.jsonl",
    )
    parser.add_argument("test", metavar="POOL", help="a file, a quoted pattern of files, or - for standard input")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("out", metavar="OUT", nargs="?", help="for the examples with their predictions (default: -)")
    parser.add_argument("--top", type=int, default=DEFAULT_TOP, metavar="N", help="pick so many (default: %(default)s)")
    arguments, stored = parse_with_model(parser, argv, "POOL MODEL [OUT]", left_out=_OF_CLASSIFY)
    out = arguments.out or (None if arguments.json else "-")
    if out == "-" and arguments.json:
        raise UsageError("--json needs standard output for itself; write the examples to a file")
    check_outputs([out], [arguments.test, arguments.model, *arguments.inputs])
    model = stored.open(arguments.options)
    chosen = suggest(model, arguments.test, out, top=arguments.top, encoding=arguments.encoding)
    if arguments.json:
        show_json({"examples": [one.place._asdict() | {"score": one.score} for one in chosen]})
    elif out != "-":
        show_table(Table(f"Written to {out}", ["example", "margin"], [[str(one.place), one.score] for one in chosen]))
