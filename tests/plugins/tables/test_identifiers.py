import random

import pytest

import svmstruct

COLUMNS = {
    "customer": lambda row: f"K-{row * 7919 % 1000}",
    "row": lambda row: row + 1,
    "OrderID": lambda row: 5000 + 13 * row,
    "price": lambda row: 100 + 17 * row,
    "year": lambda row: 1950 + row,
    "width": lambda row: row * 0.37,
}


@pytest.fixture
def table(write):
    chance = random.Random(0)
    rows = [[*(cell(row) for cell in COLUMNS.values()), chance.choice("yn")] for row in range(60)]
    return write("orders.csv", "".join(",".join(map(str, row)) + "\n" for row in [[*COLUMNS, "label"], *rows]))


def test_identifiers_are_left_out_and_measurements_are_kept(table, notices):
    assert svmstruct.learn(table, "multiclass").state.encoder.names == ["price", "year", "width"]
    assert "'customer', which identifies its rows; --category-columns keeps it" in notices.text


def test_a_column_that_the_user_names_is_kept(table):
    model = svmstruct.learn(table, "multiclass", category_columns="customer", number_columns="row")
    assert model.state.encoder.names == ["customer", "row", "price", "year", "width"]
