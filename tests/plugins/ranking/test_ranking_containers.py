"""Rankings in every container and spelling."""

import io
import random
import sys

import numpy as np
import pandas as pd
import pytest

import svmstruct
from helpers.containers import CONTAINERS, WRITERS, in_container, records_of
from svmstruct import InputError
from svmstruct.base.options import resolve_options
from svmstruct_classic import commands
from svmstruct_ranking.plugin import Ranking

FEATURES = ["bm25", "age", "clicks"]


def documents(seed, is_scattered=False):
    chance = random.Random(seed)
    records = [
        {"qid": query, "docid": f"d{number}-{place}", "label": place % 3}
        | {name: chance.choice([0.0, *(round(chance.gauss(place % 3, 2), 4) for _ in range(5))]) for name in FEATURES}
        for number, query in enumerate(chance.sample(["007", "12", "red-lamp", "süß", "3.50", "q_9"], 4))
        for place in range(chance.randint(3, 6))
    ]
    return chance.sample(records, len(records)) if is_scattered else records


def svmlight(records, qids=True):
    def line(one):
        entries = [f"{number}:{one[name]}" for number, name in enumerate(FEATURES, 1) if one[name]]
        return " ".join([str(one["label"]), *[f"qid:{one['qid']}"] * qids, *entries, f"# {one['docid']}\n"])

    return "".join(map(line, records))


def sizes(records):
    return "".join(f"{size}\n" for size in pd.DataFrame(records).groupby("qid", sort=False).size())


def expected(records):
    groups = pd.DataFrame(records).groupby("qid", sort=False)
    return [(qid, list(one.docid), list(one.label), one[FEATURES].to_numpy().tolist()) for qid, one in groups]


def read(data, **given):
    options = resolve_options(Ranking().add_options(), {"output": "trec", **given})
    path = svmstruct.blocks.FramePath.of(data) if isinstance(data, pd.DataFrame) else str(data)

    def matrix(rows):
        return rows.to_scipy(4).toarray()[:, 1:] if hasattr(rows, "to_scipy") else np.asarray(rows)

    examples = Ranking().read_examples(path, options, None)
    return [(str(x.qid), x.names, y.tolist(), matrix(x.features).tolist()) for x, y in examples]


def respelt(records, seed):
    chance = random.Random(seed)
    names = {"qid": chance.choice(["qid", "query_id", "query"]), "label": chance.choice(["label", "relevance"])}
    names["docid"] = chance.choice(["docid", "doc_id", "id", "url"])
    order = chance.sample([*names, "features"], 4)

    def features(one):
        named = {name: one[name] for name in FEATURES}
        return [named, {"features": list(named.values())}, {"features": named}][seed % 3]

    parts = [[{names[key]: one[key]} if key in names else features(one) for key in order] for one in records]
    return [{key: value for part in one for key, value in part.items()} | {"title": "a b c"} for one in parts]


@pytest.mark.parametrize("seed", range(6))
def test_every_container_and_spelling_gives_the_same_examples(seed, write, tmp_path):
    records = documents(seed, is_scattered=seed % 2)
    assert read(write("data", svmlight(records))) == expected(records)
    for name in CONTAINERS:
        assert read(in_container(name, tmp_path, respelt(records, seed))) == expected(records), name
    german = pd.DataFrame(records).to_csv(sep=";", decimal=",")
    assert read(write("german.csv", german)) == expected(records)


@pytest.mark.parametrize("mark", "\t,")
def test_a_table_without_a_header_beside_its_sizes(mark, write):
    records = documents(0)
    table = pd.DataFrame(records)
    train = write("train", table[["label", *FEATURES]].to_csv(sep=mark, header=False, index=False))
    with pytest.raises(InputError, match=r"--query-sizes.*--query-column"):
        read(train)
    write("train.query", sizes(records))
    assert [one[2:] for one in read(train)] == [one[2:] for one in expected(records)]
    model, new = svmstruct.learn(train, "ranking"), table[FEATURES].to_csv(sep=mark, header=False, index=False)
    assert scores_of(model, write("new", new)) == scores_of(model, train)
    assert scores_of(model, write("new", new.replace("\n", f"{mark}\n"))) == scores_of(model, train)
    with pytest.raises(InputError, match="4 features, not the model's 3"):
        scores_of(model, write("new", "1,7,0.5,0.5,0.5\n"))
    numbered = table.assign(qid=table.qid.factorize()[0])[["label", "qid", *FEATURES]]
    found = read(write("numbered", numbered.to_csv(sep=mark, header=False, index=False)), query_column="2")
    assert [one[2:] for one in found] == [one[2:] for one in expected(records)]


def scores_of(model, path):
    svmstruct.classify(model, path, out := path.with_name("scores"))
    return list(map(float, out.read_text().split()))


@pytest.fixture(scope="module")
def model():
    return svmstruct.learn(pd.DataFrame(documents(1)), "ranking")


def test_a_table_gives_the_model_of_its_svmlight_file(model, write):
    other = svmstruct.learn(path := write("data", svmlight(documents(1))), "ranking")
    assert model.w.tolist() == other.w.tolist()
    with pytest.raises(InputError, match="needs a table with bm25, age, clicks"):
        svmstruct.classify(model, path)
    with pytest.raises(InputError, match="needs an SVMlight file"):
        svmstruct.classify(other, pd.DataFrame(documents(1)))
    with pytest.raises(InputError, match="lacks: 'age'"):
        svmstruct.classify(model, pd.DataFrame(documents(1)).drop(columns="age"))


@pytest.mark.parametrize("name", WRITERS)
def test_scores_come_in_the_inputs_order_and_container(name, model, tmp_path):
    records = [dict(reversed(one.items())) for one in documents(2, is_scattered=True)]
    test, out = in_container(name, tmp_path, records), tmp_path / f"out-{name}"
    metrics = svmstruct.classify(model, test, out).metrics
    written = records_of(out)
    assert [float(one["label"]) for one in written] == pytest.approx(model.predict_one(pd.DataFrame(records)[FEATURES]))
    assert [(one["qid"], one["docid"]) for one in written] == [(one["qid"], one["docid"]) for one in records]
    assert svmstruct.evaluate(test, out, "ranking").metrics == metrics


def test_scattered_lines_keep_their_order_and_their_qids(write, tmp_path, monkeypatch):
    records = documents(3, is_scattered=True)
    model = svmstruct.learn(path := write("data", svmlight(records)), "ranking")
    direct = model.predict_one(np.array([[0, *(one[name] for name in FEATURES)] for one in records]))
    assert scores_of(model, path) == pytest.approx(direct)
    model.save(tmp_path / "model")
    metrics = svmstruct.classify(svmstruct.load(tmp_path / "model", output="trec"), path, tmp_path / "run").metrics
    run = [line.split() for line in (tmp_path / "run").read_text(encoding="utf-8").splitlines()]
    assert {(row[0], row[2]) for row in run} == {(one["qid"], one["docid"]) for one in records}
    assert all(svmstruct.evaluate(path, tmp_path / out, "ranking").metrics == metrics for out in ("run", "scores"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    with pytest.raises(InputError, match="comes back"):
        svmstruct.classify(model, "-")


def test_tune_keeps_the_documents_of_a_query_together(write):
    records = documents(4, is_scattered=True)
    of_table, of_lines = (
        svmstruct.tune(data, "ranking", folds=2, grid={"C": [1, 10]}).rows
        for data in (pd.DataFrame(records), write("data", svmlight(records)))
    )
    assert [row["ndcg@10"] for row in of_table] == [row["ndcg@10"] for row in of_lines]
    with pytest.raises(svmstruct.UsageError, match="number of examples, 4"):
        svmstruct.tune(pd.DataFrame(records), "ranking", folds=5)


def test_lightgbms_weights(write):
    records = documents(5)
    weights = dict(zip(dict.fromkeys(one["qid"] for one in records), [1, 0, 3, 0.5], strict=True))
    kept = write("kept", svmlight([one for one in records if weights[one["qid"]]]))
    right = svmstruct.learn(kept, "ranking", weights=[1, 3, 0.5]).w.tolist()
    data, _ = write("data", svmlight(records, qids=False)), write("data.query", sizes(records))
    lines = "".join(f"{weights[one['qid']]}\n" for one in records)
    assert svmstruct.learn(data, "ranking", weights=write("given", lines)).w.tolist() == right
    write("data.weight", lines)
    assert svmstruct.learn(data, "ranking").w.tolist() == right
    write("data.weight", lines.replace("1", "2", 1))
    with pytest.raises(InputError, match=r"data.weight:2: .*for each query with --weights"):
        svmstruct.learn(data, "ranking")
    assert svmstruct.learn(data, "ranking", weights=write("given", "1\n1\n1\n1\n")).summary.examples == 4
    write("data.weight", "0\n0\n0\n0\n")
    with pytest.raises(InputError, match=r"data.weight: every weight is 0"):
        svmstruct.learn(data, "ranking")


def test_weights_of_several_files(write):
    files = [write(f"data{seed}", svmlight(documents(seed))) for seed in (5, 6)]
    right = svmstruct.learn(files, "ranking", weights=[1, 2, 3, 4, 5, 6, 7, 8]).w.tolist()
    assert svmstruct.learn(files, "ranking", weights=write("given", "1\n2\n3\n4\n5\n6\n7\n8\n")).w.tolist() == right
    write("data5.weight", "1\n2\n3\n4\n")
    with pytest.raises(InputError, match="4 weights for 8 examples"):
        svmstruct.learn(files, "ranking")
    write("data6.weight", "5,0\n6\n7\n8\n")
    assert svmstruct.learn(files, "ranking").w.tolist() == right


@pytest.mark.parametrize(("grades", "is_noted"), [((2, 0, -1), True), ((1, -1, -1), False)])
def test_the_grade_for_unjudged_documents_is_pointed_out(grades, is_noted, write, notices):
    read(write("data", "".join(f"{grade} qid:1 1:1\n" for grade in grades)))
    assert ("-1 counts as a grade" in notices.text) == is_noted


@pytest.mark.parametrize(
    ("text", "advice", "given"),
    [
        ("need,x,label\na,1000,1\na,2,0\n", "--query-column", {"query_column": "need"}),
        ("qid,x,stars\na,1000,1\na,2,0\n", "--label-column", {"label_column": "stars"}),
        (
            "qid,x,label,grade\na,1000,1,1\na,2,0,0\n",
            "--feature-columns",
            {"label_column": "label", "feature_columns": "x"},
        ),
        ("qid\tx\tlabel\na\t1,000\t1\na\t2\t0\n", "--decimal .", {"decimal": "."}),
    ],
)
def test_following_the_advice_gives_the_right_examples(text, advice, given, write):
    with pytest.raises(InputError, match=advice):
        read(write("data", text))
    assert read(write("data", text), **given) == [("a", ["2", "3"], [1, 0], [[1000], [2]])]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,oops,1", "'x' must be a finite number"),
        ("a,inf,1", "finite"),
        (",1,1", "no query"),
        ("a,1,", "no grade"),
        ("Total,3,1", "totals"),
    ],
)
def test_bad_rows_are_named(row, cause, write):
    with pytest.raises(InputError, match=f"data:4: .*{cause}"):
        read(write("data", f"qid,x,label\na,1,1\na,2,0\n{row}\n"))


def test_missing_values_are_0_and_identifiers_no_features(write, notices):
    found = read(write("data", ",qid,user_id,x,new,label\n0,a,5,,True,1\n1,a,5,2,False,0\n"))
    assert found[0][3] == [[0, 1], [2, 0]] and "missing values count as 0" in notices.text


def test_the_drop_in_commands_pass_over_costs_and_comments(write, tmp_path):
    data = write("data", b"2 qid:1 cost:3 1:1 # Zo\xeb\n1 qid:1 1:0.5\n")
    for learn in (commands.rank_learn, commands.multiclass_learn, commands.hmm_learn):
        assert not learn(["-c", "1", str(data), str(tmp_path / "model")])
