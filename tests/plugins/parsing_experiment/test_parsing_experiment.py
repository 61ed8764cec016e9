from svmstruct_parsing_experiment.toy import toy_trees


def test_the_toy_experiment_and_its_report(cli, tmp_path):
    done = cli("reproduce", "parsing", "--treebank", "toy", "--all", "--json", "--report", "report")
    result = done.json
    assert "warning" not in done.err
    rows = {row["name"]: row for row in result["rows"]}
    assert {"mle", "svm2-slack", "svm2-spans", "parser"} <= rows.keys() and "synthetic" in result["note"]
    assert rows["mle"]["p_value"] is None and 0 < rows["svm2-slack"]["p_value"] < 0.01 < rows["svm2-slack"]["gain"]
    assert rows["svm2-slack"]["iterations"] >= 3
    assert rows["svm2-slack"]["qp"] == "osqp" and rows["svm2-spans"]["f1"] > rows["mle"]["f1"]
    page = (tmp_path / "report/index.html").read_text(encoding="utf-8")
    assert "<polyline" in page and "<figure>" in page and "src=" not in page


def test_the_penn_layout(cli, write):
    for section, count in [(1, 9), (2, 20), (21, 10), (22, 7), (23, 9), (24, 5)]:
        trees = "".join(str(tree).replace("(ROOT", "(") + "\n" for tree in toy_trees(count, section))
        write(f"ptb/wsj/{section:02}/wsj_{section:02}01.mrg", trees)
    out = cli("reproduce", "parsing", "--treebank", "ptb").out
    assert "30 training, 5 development and 7 test" in out and "88.5" in out
    assert "wsj_24NN.mrg" in cli("reproduce", "parsing", "--treebank", "ptb/wsj/02", status=1).message
