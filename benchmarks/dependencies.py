"""The dependency parser's time, beside that of CRFsuite's perceptron on chunk."""

from measure import svmstruct, table
from svmstruct_corpora import locate
from workloads import PERCEPTRON, Folders

COPIES = 10


def dependency_parser(folders: Folders) -> str:
    """Parsing is timed on several copies of the test set less one, which leaves out the start of the command."""
    treebank, model = locate("ud-afrikaans"), folders.scratch / "model"
    test, copies = treebank / "af_afribooms-ud-test.conllu", folders.scratch / "copies.conllu"
    copies.write_bytes(test.read_bytes() * COPIES)
    learnt = svmstruct("learn", "--plugin", "dependencies", treebank / "af_afribooms-ud-train.conllu", model)
    yardstick = PERCEPTRON.run(folders).seconds
    once, often = (svmstruct("classify", "--json", data, model, folders.scratch / "out") for data in (test, copies))
    metrics = once.result["metrics"]
    speed = (COPIES - 1) * metrics["words"] / (often.seconds - once.seconds)
    training = f"{learnt.seconds:.0f} s, {learnt.seconds / yardstick:.1f} times CRFsuite's perceptron on chunk"
    scores = "; ".join(f"{100 * metrics[name]:.1f}" for name in ("upos", "uas", "las"))
    row = [training, f"{learnt.megabytes:,.0f} MB", f"{speed:,.0f} words a second", scores]
    return table("Training;Memory;Tagging and parsing;UPOS, UAS and LAS", [row])
