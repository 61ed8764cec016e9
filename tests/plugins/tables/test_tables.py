import csv
import io
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.preprocessing import StandardScaler

import svmstruct
from helpers.reference import DATA
from svmstruct_records.cells import number_readings, split_cells
from svmstruct_tables.dates import date_readings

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
    assert [cells for _, cells in split_cells(enumerate(text.getvalue().split("\n")), separator, "")] == rows


@given(st.floats(-1e9, 1e9), st.sampled_from(["{!r}", "{:,.2f}", "{:e}"]))
def test_numbers_read_back_with_either_mark(value, form):
    text = form.format(value)
    assert (
        number_readings(text)["."]
        == number_readings(text.translate(str.maketrans(".,", ",.")))[","]
        == float(text.replace(",", ""))
    )


VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and empty rows": CLEAN.replace(",", "\t").replace("cherry\n", "cherry\n\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Fruit, weighed in May\n\n" + CLEAN,
    "title with as many commas": "Fruit, by weight, length, and colour\n" + CLEAN,
    "title with more commas": "Fruit,sorted,weighed,measured,and,tasted\n" + CLEAN,
    "title with a number": "Fruit, May 3, 2024, Kassel\nby weight, length, colour, class\n" + CLEAN,
    "title above an unnamed label": "Fruit, by weight, length, and colour\n" + CLEAN.replace("label", "kind"),
    "many notes": "".join(f"Note {k} on the harvest\n" for k in range(40)) + CLEAN,
    "many notes with commas": "".join(f"Note {k}, on the harvest\n" for k in range(40)) + CLEAN,
    "padded details": "Author,Ann,Lee,\nDate,31,January,\n,,,\n" + CLEAN,
    "spaced header": CLEAN.replace(",", ", ", 3),
    "constant column": CLEAN.replace("\n", ",checked\n").replace("checked", "remark", 1),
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
    assert svmstruct.classify(clean, path, tmp_path / "a").examples == 12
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
        write("table", "label,time\na,1 May 2024 10:30\nb,2024-05-02 11:30\nb,2024-05-03 11:30\n")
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
        (CLEAN.replace("7.1,", '7.1,"'), "table:5: a quote that opens on this line is not closed"),
        (CLEAN.replace("green", '"green'), "table:5: a quote that opens on this line is not closed"),
        (CLEAN.replace("length", "weight"), "table:1: the header has the column 'weight' twice"),
        (CLEAN.partition("\n")[2], "table:1: this row looks like data"),
        ("size;label\n1.234;a\n5;b\n", "table:2: '1.234' in the column 'size' may be 1.234 or 1234"),
        (
            "Pets, mine\nfur,kind\nlong,cat\nshort,dog\nlong,dog\n",
            "table:1: this may be the header, or a title above line 2",
        ),
        ("day,label\n1/2/2024,a\n3/4/2024,b\n", "table:2: '1/2/2024' in the column 'day' may begin with the day or"),
        ("day,label\n2024-01-31,a\n2024-02-30,b\n2024-03-01,b\n", "table:3: the column 'day' holds dates"),
        (
            "Author,Ann\nDay,Monday\nfur,label\nlong,a\nshort,b\nlong,b\n",
            "table:1: this may be the header, or a title above line 3",
        ),
        ("colour,kind\nred,big,x\nblue,small,a\nblue,small,a\n", "table:2: the row has 3 cells, but the header has 2"),
        ("mood,note\na,it was a good day\nb,it was a bad day\n", "table: the last column, 'note', does not look"),
    ],
)
def test_bad_tables(cli, write, content, message):
    write("table", content)
    assert message in cli(*LEARN, "table", "model", status=1).message


@pytest.mark.parametrize(
    "start",
    [
        "Log\nlabel,temp,when",
        "label,Room temp,when",
        "Sales, by year\nlabel,2023,when",
        'label,"temp\n(°C)",when',
        "Survey, 2024\nlabel,5,when",
    ],
)
def test_what_trains_also_classifies_row_for_row(write, start):
    path = write("table", start + "\na,5,2024-01-01 10:00\nb,7,2024-01-02 11:30\nb,8,2024-01-03 11:30\n")
    model = learn(path)
    assert list(model.state.encoder.kinds.values()) == ["number", "date"] and model.describe()["labels"] == ["a", "b"]
    assert svmstruct.classify(model, path).examples == 3


def test_a_title_that_cannot_be_told_from_a_header_is_pointed_out(write, notices):
    learn(write("table", "Pets, mine\nfur, kind\nlong, cat\nshort, dog\nlong, dog\n"))
    assert "table:2: taking this row for an example" in notices.text


def test_a_title_that_is_the_only_columns_name(write):
    path = write("table", "Colour\ncolour,label\nred,a\nblue,b\n")
    assert svmstruct.classify(learn(path), path).examples == 2


def test_naming_the_label_settles_which_row_is_the_header(write):
    rows = "long,cat\nshort,dog\nlong,dog\n"
    assert learn(write("a", "Pets, mine\nfur,kind\n" + rows), label_column="kind").summary.examples == 3
    assert learn(write("b", "fur, kind\ncurly,sheep\n" + rows), label_column="kind").summary.examples == 4


def test_categories_that_are_spelt_otherwise_are_reported(cli, write):
    assert "warning" not in cli(*LEARN, FRUIT, "model").err + cli("classify", FRUIT, "model").err
    write("new", CLEAN.replace("green", "Green", 1))
    assert "in 1 of 12 rows the column 'colour'" in cli("classify", "new", "model").err
    assert "'Green' and 'green' are two values" in cli(*LEARN, "new", "model").err


DATE_FORMS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d-%m-%Y",
    "%d %b %Y",
    "%d-%b-%y",
    "%B %d, %Y",
]
TIME_FORMS = [" %H:%M:%S", "T%H:%M:%S.%fZ", " %I:%M:%S %p"]


@given(st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)), *map(st.sampled_from, (DATE_FORMS, TIME_FORMS)))
def test_dates_read_back(moment, day, time):
    found = date_readings(moment.strftime(day + time))["mdy" if day.startswith("%m") else "dmy"]
    assert abs(datetime(1899, 12, 30) + timedelta(found) - moment) < timedelta(seconds=1.01)


def test_dates_count_as_in_a_spreadsheet():
    assert date_readings("2024-01-15") == {"dmy": 45306, "mdy": 45306}
    assert date_readings("2024-01-15T00:30-05:30")["dmy"] == 45306.25
    assert not date_readings("1.2.10") and not date_readings("12 pears 2024")


@pytest.mark.parametrize("form", [*DATE_FORMS, "serial"])
def test_every_spelling_of_dates_gives_one_model(write, form, tmp_path):
    def table(form):
        days = [datetime(2024, 1, 5) + timedelta(20 * k) for k in range(6)]
        cells = [(day - datetime(1899, 12, 30)).days if form == "serial" else day.strftime(form) for day in days]
        return "day;label\n" + "".join(f"{cell};{'ab'[k > 2]}\n" for k, cell in enumerate(cells))

    clean, respelt = learn(write("clean", table(DATE_FORMS[0]))), write("respelt", table(form))
    assert np.allclose(learn(respelt).w, clean.w)
    clean.save(tmp_path / "model")
    assert svmstruct.classify(svmstruct.load(tmp_path / "model"), respelt).metrics["accuracy"] == 1
    assert clean.predict([{"day": datetime(2023, 1, 1)}, {"day": datetime(2025, 1, 1).date()}]) == ["a", "b"]


def test_the_order_of_day_and_month_is_given_or_inherited(cli, write):
    cli(*LEARN, "--date-order", "mdy", write("train", "day,label\n1/9/2024,a\n9/1/2024,b\n"), "model")
    assert cli("classify", "--no-scores", write("new", "day\n2/12/2024\n"), "model", "-").out == "a\n"
    assert cli("classify", "--no-scores", "--date-order", "dmy", "new", "model", "-").out == "b\n"
    assert "not in the order mdy" in cli("classify", write("new", "day\n13/1/2024\n"), "model", status=1).message
