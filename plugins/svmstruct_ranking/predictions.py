"""Writing and reading the scores of documents: as lines, within their records, or as a TREC run."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, SparseRows, TextFile, line_up, svmlight_features
from svmstruct_ranking.queries import ReadQuery, as_number
from svmstruct_ranking.ranker import Query
from svmstruct_records import as_prediction, as_text, open_container, open_table


def as_scores(query: Query, scores: Array) -> Iterable[str]:
    """In the order of the input. In a record, the score takes the place of the grade."""
    texts = [f"{score!r}\n" for score in scores.tolist()]
    if not isinstance(query, ReadQuery) or not (query.records or query.turns):
        return ["".join(texts)]
    if query.records:
        scored = zip(query.records, scores.tolist(), texts, strict=True)
        texts = [as_prediction(record.with_value(query.grade_field, score), text) for record, score, text in scored]
    return query.turns.release(query.places, texts) if query.turns else texts


def as_examples(query: Query, scores: Array) -> Iterable[str]:
    """The documents, with their scores in the place of their grades."""
    if isinstance(query, ReadQuery) and query.records:
        scored = zip(query.records, scores.tolist(), strict=True)
        return [as_prediction(record.with_value(query.grade_field, score)) for record, score in scored]
    if not isinstance(query.features, SparseRows):
        return [f"{score!r}\n" for score in scores.tolist()]
    lines = zip(scores.tolist(), svmlight_features(query.features), strict=True)
    return [f"{score:.6g} qid:{query.qid}{features}\n" for score, features in lines]


def _distinct_names(query: Query) -> list[str]:
    assert query.names is not None
    name, count = Counter(query.names).most_common(1)[0]
    if count > 1:
        is_table = isinstance(query, ReadQuery) and query.grade_field
        raise InputError(
            f"query {query.qid} has {count} documents named {name!r:.60}, which a TREC run cannot tell apart; "
            + ("name another column with --id-column" if is_table else "end each line with `# docid = NAME`")
        )
    return query.names


def _topic(query: Query) -> str:
    return "_".join(str(query.qid).split())


def as_trec_run(query: Query, scores: Array, run_name: str) -> str:
    """Best first: the qid, Q0, the document's name, its rank, its score and the run's name."""
    names, topic = _distinct_names(query), _topic(query)
    order, values = np.argsort(-scores, kind="stable").tolist(), scores.tolist()
    return "".join(f"{topic} Q0 {names[at]} {rank} {values[at]!r} {run_name}\n" for rank, at in enumerate(order, 1))


def read_scores(path: str, queries: Sequence[ReadQuery]) -> list[Array]:
    """Those of each query's documents."""
    file, field = TextFile(path), queries[0].grade_field if queries else ""
    container = open_container(file, [field]) if field else None
    first = "" if container else next((line for line in file.head() if line.strip()), "")
    if field and field in first and " Q0 " not in first:
        container = open_table(file, [field])
    if container is not None:
        rows = [(record.line, [as_text(record.value(field))]) for record in container]
    else:
        rows = [(number, line.split()) for number, line in file.lines() if line.strip()]
    is_run, scores = bool(rows) and len(rows[0][1]) == 6, []
    for number, fields in rows:
        scores.append(as_number(fields[4 if is_run else 0]) if len(fields) == (6 if is_run else 1) else math.nan)
        if not math.isfinite(scores[-1]):
            wanted = "a line of a TREC run" if is_run else f"a score in {field!r}" if container else "one score"
            raise (container or file).error(f"expected {wanted}, found {' '.join(fields)[:60]!r}", number)
    if is_run:
        return _of_run(rows, scores, queries, path)
    found = np.array([score for _, score in line_up(range(sum(map(len, queries))), scores, path, "document")])
    return [found[query.places] for query in queries]


def _of_run(
    rows: Sequence[tuple[int, list[str]]], scores: Sequence[float], queries: Sequence[Query], path: str
) -> list[Array]:
    topics = {_topic(query).lstrip("0"): _topic(query) for query in queries}  # a run may spell 007 as 7
    spelt, by_name = set(map(_topic, queries)), dict[tuple[str, str], float]()
    for (number, (topic, _, name, *_)), score in zip(rows, scores, strict=True):
        key = topic if topic in spelt else topics.get(topic.lstrip("0"), topic), name
        if key in by_name:
            raise InputError(f"the run repeats the document {name!r} of query {topic}", path, number)
        by_name[key] = score
    found = []
    for query in queries:
        keys = [(_topic(query), name) for name in _distinct_names(query)]
        for _, name in (key for key in keys if key not in by_name):
            raise InputError(f"the run lacks the document {name!r} of query {query.qid}", path)
        found.append(np.array([by_name[key] for key in keys]))
    return found
