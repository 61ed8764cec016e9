"""The best tree."""

from svmstruct.blocks import Array, kernel
from svmstruct_pcfg.searches.cky import parse
from svmstruct_pcfg.searches.forest import ROOT, has_parse, trace, viterbi_forest
from svmstruct_pcfg.searches.inputs import GrammarTables, Scores, no_gold


@kernel
def write_best_tree(grammar: GrammarTables, scores: Scores, parts: Array) -> int:
    """Write the tree with the highest score to `parts`. Returns its size, which is 0 without a parse."""
    forest = parse(grammar, scores, no_gold(), viterbi_forest())
    if not has_parse(forest):
        return 0
    return trace(grammar, forest.edges, forest.header[ROOT], parts).size
