"""Writing a sentence back with its tags, in the format that it came in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from svmstruct import UsageError
from svmstruct_words.readers import conll, conllu, records, slashes
from svmstruct_words.readers.checks import DROPPED, Shortened
from svmstruct_words.readers.token_files import RecordLine, as_rows
from svmstruct_words.sentences import Sentence, Source


def with_tags(
    sentence: Sentence,
    tags: Sequence[object],
    probabilities: Sequence[float] | None = None,
    figures: Mapping[str, float] | None = None,
) -> str:
    """`probabilities` are those of the tags, and `figures` those of the whole tagging, such as its rank."""
    source, layout, figures = sentence.source, sentence.layout, figures or {}
    if isinstance(source, Shortened):
        of_all = None if probabilities is None else source.filled(probabilities, 1.0)
        return with_tags(source.whole, source.filled(tags, DROPPED), of_all, figures)
    texts = list(map(str, tags))
    notes = [""] * len(tags) if probabilities is None else [f"{probability:.6g}" for probability in probabilities]
    comment = "# " + " ".join(f"{name} = {value:.6g}" for name, value in figures.items())
    if isinstance(source, records.RecordSource):
        of_tags = {} if probabilities is None else {"probabilities": list(map(float, notes))}
        return records.write(sentence, source, tags, {**figures, **of_tags})
    if isinstance(source, slashes.Slashed):
        line = slashes.write(sentence.words, texts, notes)
        return f"{comment}\n{line}\n" if figures else f"{line}\n"

    if source is not None and isinstance(source.lines[source.token_lines[0]], RecordLine):
        if "rank" in figures:
            raise UsageError("--k-best cannot add rows to this container; save the tokens as CSV")
        added: dict[int, dict[str, Any]] = {
            place: {"prediction": tag} for place, tag in zip(source.token_lines, texts, strict=True)
        }
        for place, note in zip(source.token_lines, filter(None, notes), strict=False):
            added[place]["probability"] = float(note)
        return as_rows(source.lines, added)

    rank = int(figures.get("rank", 1))
    if source is None:
        source, layout = Source(lines=[*sentence.words, ""], token_lines=list(range(len(sentence)))), None
    if layout is not None and layout.conllu:
        lines = conllu.write(source, layout, texts, notes, rank)
    else:
        lines = conll.write(source, layout, texts, notes, rank)
    if figures and source.token_lines:
        dropped = max(len(source.lines) - len(lines), 0)
        lines.insert(
            _above_first_token(lines, source.token_lines[0] - dropped, layout is not None and layout.conllu), comment
        )
        if lines[-1].strip():
            lines.append("")
    return "\n".join(lines) + "\n"


def _above_first_token(lines: Sequence[str], place: int, is_conllu: bool) -> int:
    """In CoNLL-U, a range or an empty node can stand before the first word."""
    if not is_conllu:
        return place
    return next(place for place, line in enumerate(lines) if line.strip() and not line.startswith("#"))
