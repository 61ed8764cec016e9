"""`svmstruct convert`."""

import zipfile
from collections.abc import Sequence

import svmstruct
from svmstruct.blocks import Parser, blaming, check_outputs


def convert(argv: Sequence[str]) -> None:
    """Convert a model to or from CRFsuite, SVM-multiclass, SVM-hmm and SVM-rank."""
    parser = Parser(
        "svmstruct convert MODEL CONVERTED",
        "Turn a model of CRFsuite, SVM-multiclass, SVM-hmm or SVM-rank into ours, or ours into theirs.\n"
        "A name that ends in .crfsuite asks for CRFsuite's format.",
        "svmstruct convert svm_struct_model my.model",
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("converted", metavar="CONVERTED")
    arguments = parser.parse(argv)
    check_outputs([arguments.converted], [arguments.model])

    # Imported here so that listing the commands stays quick.
    from svmstruct_classic import export, model_text
    from svmstruct_crfsuite import write_crfsuite

    model = svmstruct.load(arguments.model)
    if arguments.converted.lower().endswith(".crfsuite"):
        with blaming(arguments.model):
            write_crfsuite(model, arguments.converted)
        return
    if not zipfile.is_zipfile(arguments.model):  # another program's
        model.save(arguments.converted)
        return
    with blaming(arguments.model):
        model_text.write(arguments.converted, *export.from_model(model))
