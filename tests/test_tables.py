import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

import svmstruct
from reference import DATA
from svmstruct_multiclass.cells import readings, records

FRUIT = DATA / "fruit.csv"
CLEAN = FRUIT.read_text()
LEARN = ("learn", "--plugin", "multiclass", "--qp", "block")


def learn(data, **options):
    return svmstruct.learn(data, "multiclass", qp="block", **options)


@given(
    st.lists(st.lists(st.text('aä1 ",;\t\n').map(str.strip), min_size=1).filter(any)),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_reads_back(rows, separator, quoting):
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator="\n").writerows(rows)
    assert [cells for _, cells in records(enumerate(text.getvalue().split("\n")), separator, "")] == rows


@given(st.floats(-1e9, 1e9), st.sampled_from(["{!r}", "{:,.2f}", "{:e}"]))
def test_numbers_read_back_with_either_mark(value, form):
    text = form.format(value)
    assert (
        readings(text)["."] == readings(text.translate(str.maketrans(".,", ",.")))[","] == float(text.replace(",", ""))
    )


VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and empty rows": CLEAN.replace(",", "\t").replace("cherry\n", "cherry\n\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Fruit, weighed in May\n\n" + CLEAN,
    "padded title": "Fruit,,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("cherry\n", "cherry\n,,,\n\n"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '" , "') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "missing values": CLEAN.replace(",,", ",NA,"),
    "index": "".join(f"{k or ''},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
    "label first": "".join("{2},{0}\n".format(*line.rpartition(",")) for line in CLEAN.splitlines()),
    "repeated header": CLEAN + CLEAN.splitlines()[0],
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_result(write, tmp_path, variant):
    path, clean = write("table", VARIANTS[variant]), learn(FRUIT)
    assert np.allclose(learn(path).w, clean.w)
    assert svmstruct.classify(clean, path, tmp_path / "a").metrics["accuracy"] == 1
    svmstruct.classify(clean, FRUIT, tmp_path / "b")
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()


def test_columns_become_scaled_numbers_categories_and_text(write):
    rows = "1000,1,2024-05-01 10:30,very good indeed,a\n3000,2,,not so good,b\n8000,2,,quite bad really,b\n"
    options = {"category_columns": "zone", "ignore_columns": "time", "ngrams": 1, "min_count": 1}
    model = learn(write("table", "price,zone,time,note,kind\n" + rows), **options)
    scaled = StandardScaler().fit([[1000], [3000], [8000]]).transform([[5]])[0, 0]
    psi = {name: value for (_, name), value in model.psi({"price": 5, "zone": 2, "note": "Bad"}, "a").items()}
    assert psi == pytest.approx({"<bias>": 1, "price": scaled, "zone=2": 1, "note=bad": 1})
    assert ("a", "price=<missing>") in model.psi({"price": None, "zone": 9, "note": ""}, "a")


def test_times_of_day_are_not_svmlight(write):
    assert learn(
        write("table", "label,time\na,1 May 10:30\nb,2024-05-02 11:30\nb,2024-05-03 11:30\n")
    ).state.encoder.names


def test_prediction_matches_columns_by_name(cli, write):
    write("train", CLEAN.replace("label", "kind"))
    cli(*LEARN, "train", "model")
    write("new", "Colour;id;length;weight\nyellow;1;20,5;120\nred;2;2;8\n")
    assert cli("classify", "--no-scores", "new", "model", "-").out == "banana\ncherry\n"
    cli("classify", "train", "model", "out")
    assert cli("evaluate", "--plugin", "multiclass", "--json", "train", "out").json["metrics"]["accuracy"] == 1
    write("new", "weight,colour\n1,red\n")
    message = cli("classify", "new", "model", status=1).message
    assert "new:1:" in message and message.endswith("lacks: 'length'")
    write("new", "weight,length,colour\n1,long,red\n")
    assert "new:2: the column 'length' holds numbers" in cli("classify", "new", "model", status=1).message


@pytest.mark.parametrize("column", ["Colour", "3"])
def test_another_label_column(column):
    assert "green" in learn(FRUIT, label_column=column).state.labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("165.2", "heavy"), "table:5: the column 'weight' holds numbers, but here it has 'heavy'"),
        (CLEAN.replace("165.2,", ""), "table:5: the row has 3 cells"),
        (CLEAN.replace("165.2", "165,2"), "table:5: the row has 5 cells"),
        (CLEAN.replace("7.1,", '7.1,"'), "table:5: a quote that opens on this line is never closed"),
        (CLEAN.replace("green", '"green'), "table:5: a quote that opens on this line is not closed"),
        (CLEAN.replace("green,apple", "green,"), "table:5: the row has no label"),
        (CLEAN.replace("length", "weight"), "table:1: the header has the column 'weight' twice"),
        (CLEAN.partition("\n")[2], "table:1: this row looks like data"),
        ("size;label\n1.234;a\n5;b\n", "table:2: '1.234' in the column 'size' may be 1.234 or 1234"),
        ("mood,note\na,it was a good day\nb,it was a bad day\n", "table:1: the last column, 'note', does not look"),
    ],
)
def test_bad_tables(cli, write, content, message):
    write("table", content)
    assert message in cli(*LEARN, "table", "model", status=1).message


def test_categories_that_training_never_saw_are_reported(cli, write):
    cli("learn", "--plugin", "multiclass", write("train", "day,label\n2024-05-01,a\n2024-05-02,b\n"), "model")
    assert "warning" not in cli("classify", "train", "model").err
    respelt = cli("classify", write("new", "day,label\n1.5.2024,a\n2024-05-02,b\n"), "model")
    assert "in 1 of 2 rows the column 'day'" in respelt.err and "'1.5.2024'" in respelt.err
