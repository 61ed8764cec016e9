"""`svmstruct reproduce`."""

from collections.abc import Sequence
from pathlib import Path

from svmstruct.blocks import Parser, atomic_write, check_outputs, reading_as, show_json, show_table


def reproduce(argv: Sequence[str]) -> None:
    """Run the published parsing experiment."""
    parser = Parser(
        "svmstruct reproduce parsing [--treebank gum|toy|DIR] [--all] [--report DIR]",
        "Train a maximum-likelihood PCFG and a structural SVM on short sentences, and compare them.",
        "svmstruct reproduce parsing --treebank toy --report toy-report",
    )
    parser.add_argument("experiment", choices=["parsing"])
    parser.add_argument(
        "--treebank",
        default="gum",
        metavar="gum|toy|DIR",
        help="GUM, downloaded if need be (default); synthetic trees; or the folder of a licensed Penn Treebank",
    )
    parser.add_argument("--all", action="store_true", help="add the other formulations, losses and features")
    parser.add_argument("--report", type=Path, metavar="DIR", help="also write DIR/index.html, with plots and trees")
    parser.add_argument("--jobs", metavar="N", help="threads (default: all cores)")
    parser.add_argument("--encoding", metavar="NAME", help="the text encoding of the files in DIR, such as gbk")
    parser.add_json()
    arguments = parser.parse(argv)

    # Imported here so that listing the commands stays quick.
    from svmstruct_parsing_experiment import experiment, report, tables, treebanks

    with reading_as(arguments.encoding, arguments.treebank):
        treebank = treebanks.load_treebank(arguments.treebank)
    if arguments.report:
        arguments.report.mkdir(parents=True, exist_ok=True)
        check_outputs([arguments.report / "index.html"])
    systems = experiment.MAIN + (experiment.FURTHER if arguments.all else [])
    results = experiment.run(systems, treebank, jobs=arguments.jobs)
    rows = [result.row for result in results]
    if arguments.report:
        with atomic_write(arguments.report / "index.html") as file:
            file.write(report.page(treebank, results).encode())
    if arguments.json:
        sentences = {split: len(getattr(treebank, split)) for split in ("train", "dev", "test")}
        about = {"treebank": treebank.name, "note": treebank.caveat, "sentences": sentences}
        show_json(about | {"rows": rows, "published": tables.PUBLISHED})
        return
    for table in tables.result_tables(treebank, rows):
        show_table(table)
    print(f"\n{treebank.caveat}\n{tables.METHOD}")
