"""Runs that trec_eval takes: topics as the data spells them, and no document twice."""

import pytest

from helpers.reference import DATA


@pytest.fixture
def run_of(cli, write, tmp_path):
    cli("learn", "--plugin", "ranking", DATA / "searches.train.dat", "model")

    def run(data, status=0):
        result = cli("classify", "--output", "trec", write("test", data), "model", "run", status=status)
        return result.message if status else [line.split() for line in (tmp_path / "run").read_text().splitlines()]

    return run


def test_a_qid_keeps_its_spelling(run_of, cli):
    rows = run_of("1 qid:0042 1:1 # a qid:9\n0 qid:0042 1:0 # b\n1\tqid:00\t1:1\n1 qid:50 1:1\n")
    assert [row[0] for row in rows] == ["0042", "0042", "00", "50"]
    assert cli("evaluate", "--plugin", "ranking", "--json", "test", "run").json["metrics"]["map"] == 1


@pytest.mark.parametrize(
    "comment", ["{}", " {} 0.5", "DOCNO: {}", " doc_id={} x=1", " topic=3 Doc-ID = {}", " id = {}"]
)
def test_the_name_is_found_in_the_comment(comment, run_of):
    rows = run_of("".join(f"{n} qid:1 1:{n} #{comment.format(f'page-{n}')}\n" for n in (1, 0)))
    assert [row[2] for row in rows] == ["page-1", "page-0"]


def test_a_repeated_name_stops_only_a_run(run_of, cli, write, tmp_path):
    message = run_of("1 qid:05 1:1 # kettle a\n0 qid:05 1:0 # kettle b\n", status=1)
    assert "test: query 05 has 2 documents named 'kettle'" in message
    assert not (tmp_path / "run").exists()
    cli("evaluate", "--plugin", "ranking", "test", write("scores", "1\n0\n"))


def test_a_run_that_repeats_a_document_is_refused(cli, write):
    write("test", "1 qid:1 1:1 # a\n0 qid:1 1:0 # b\n")
    write("run", "1 Q0 a 1 3 x\n1 Q0 b 2 2 x\n1 Q0 a 3 1 x\n")
    message = cli("evaluate", "--plugin", "ranking", "test", "run", status=1).message
    assert message == "run:3: the run repeats the document 'a' of query 1"
