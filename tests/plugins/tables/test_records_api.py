"""What another plugin can do with the exports of svmstruct_tables."""

import re

import pytest

import svmstruct
import svmstruct_kernels
import svmstruct_multiclass
import svmstruct_tables
from helpers.reference import ROOT
from svmstruct import cli
from svmstruct_tables import UnseenCategories

PAGE = ROOT / "docs/records.md"


@pytest.fixture
def stars(tmp_path, monkeypatch):
    """The files of the manual's example, in the current folder."""
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r'title="([^"]+)"\n(.*?)```', PAGE.read_text(encoding="utf-8"), re.DOTALL):
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def test_a_stored_model_of_a_one_file_plugin_reads_a_table_in_another_layout(stars, capsys):
    assert cli.main(["learn", "--plugin=stars.py", "--ngrams=1", "-c100", "reviews.csv", "stars.model"]) == 0
    capsys.readouterr()
    assert cli.main(["classify", "--plugin=stars.py", "new.csv", "stars.model", "-"]) == 0
    assert capsys.readouterr().out.split() == ["5", "1"]


def test_the_same_plugin_takes_labelled_text(stars):
    (stars / "reviews.tsv").write_text("5\tit boils very fast\n1\tthe lid broke off\n5\tvery good value\n")
    model = svmstruct.learn("reviews.tsv", plugin="stars.py")
    assert model.predict(["lid broke", "very fast"]) == [1, 5]


def test_an_encoder_standardises_numbers_and_counts_unseen_categories(stars):
    (stars / "kettles.csv").write_text("price,colour,label\n10,red,1\n30,blue,5\n")
    fitted = svmstruct.learn("kettles.csv", plugin="stars.py").state
    encoder = svmstruct_tables.load_encoder(fitted.save())
    assert encoder.kinds == {"price": "number", "colour": "category"}
    assert encoder.label_column == "label"

    records = [{"price": "40", "colour": "blue"}, {"price": "", "colour": "green"}]
    names = [encoder.name(feature) for feature in range(encoder.size)]
    assert names == ["<bias>", "price", "price=<missing>", "colour=blue", "colour=red"]
    rows = encoder.encode(records).to_scipy(encoder.size).toarray()
    assert rows.tolist() == [pytest.approx([1, 2, 0, 1, 0]), [1, 0, 1, 0, 0]]

    unseen = UnseenCategories(encoder)
    for record in records:
        unseen.add(record)
    (warning,) = unseen.warnings()
    assert "in 1 of 2 rows the column 'colour'" in warning


@pytest.mark.parametrize(
    ("package", "page"),
    [
        (svmstruct_tables, "records.md"),
        (svmstruct_kernels, "records.md"),
        (svmstruct_multiclass, "building-on-plugins.md"),
    ],
)
def test_every_export_is_in_the_manual(package, page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert [name for name in package.__all__ if not re.search(rf"[`.]{name}[`(]", text)] == []
