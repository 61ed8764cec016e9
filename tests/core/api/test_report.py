"""classify --report, as text and in a real browser."""

import json
import re
import shutil

import pytest

import svmstruct
from helpers.reference import DATA

MARKUP = "<script>alert(1)</script><img src=x>"
TRAINING = [{"text": "Anna visits Bonn today", "spans": [[0, 4, "PER"], [12, 16, "LOC"]]}] * 20
TEST = [
    {"text": "Anna visits Bonn today", "spans": [[0, 4, "PER"], [17, 22, "DATE"]]},
    {"text": f"Anna visits {MARKUP} {'x' * 300}", "spans": [[5, 11, "<i>"]]},
]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture(scope="module")
def browser():
    """Any Chromium on the PATH will do."""
    sync_api = pytest.importorskip("playwright.sync_api", reason="the extra `browser` is not installed")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("there is no Chromium on the PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def entity_report(cli, write, tmp_path):
    cli("learn", "--plugin", "ner", "--learner", "crf", write("train.jsonl", jsonl(TRAINING)), "model")
    cli("classify", "--report", "report.html", write("test.jsonl", jsonl(TEST)), "model")
    return tmp_path / "report.html"


def test_entities_are_marked_with_their_confidence(entity_report):
    page = entity_report.read_text(encoding="utf-8")
    marks = set(re.findall(r'<mark class="(\w+)"[^>]*>(\w+)<small>(\w+)( \d+%)?', page))
    assert {mark[:3] for mark in marks} >= {("hit", "Anna", "PER"), ("false", "Bonn", "LOC"), ("miss", "today", "DATE")}
    assert all(confidence for kind, *_, confidence in marks if kind != "miss")
    assert "<script" not in page and "<img" not in page and "<i>" not in page


@pytest.mark.parametrize("width", [360, 1280])
def test_a_browser_shows_the_page_within_its_width(browser, entity_report, tmp_path, width):
    trees = svmstruct.learn(DATA / "toy.train.trees", "pcfg", learner="mle")
    (tmp_path / "odd.trees").write_text("(ROOT (X (DT the) (NN printer)) (VBZ finds) (X (DT the) (NN letter)))")
    svmstruct.classify(trees, tmp_path / "odd.trees", report=tmp_path / "trees.html")
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))

    page.goto(entity_report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, img").count() == 0 and "<i>" in page.inner_text("body")
    colours = page.eval_on_selector_all("mark", "marks => marks.map(one => getComputedStyle(one).backgroundColor)")
    assert len(set(colours)) == 3

    page.goto((tmp_path / "trees.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    right, predicted = (page.locator("article svg").nth(number).bounding_box() for number in range(2))
    assert (right["y"] == predicted["y"]) == (width > 1000)
    assert requests == [entity_report.as_uri(), (tmp_path / "trees.html").as_uri()]


@pytest.mark.parametrize(
    "plugin, name",
    [
        ("tagger", "wortarten.{}.conll"),
        ("chain", "weather.{}.dat"),
        ("multiclass", "filme.{}.tsv"),
        ("taxonomy", "topics.{}.tsv"),
        ("graph", "clubs.{}.jsonl"),
        ("ranking", "searches.{}.dat"),
    ],
)
def test_every_plugin_has_a_report(cli, tmp_path, plugin, name):
    cli("learn", "--plugin", plugin, "--max-passes", 1, DATA / name.format("train"), "model")
    run = cli("classify", "--json", "--report", "page.html", DATA / name.format("test"), "model")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    losses = [float(one) for one in re.findall(r"<h3>Example [\d,]+, line \d+, loss (.*?)</h3>", page)]
    assert bool(losses) == (run.json["metrics"]["loss"] > 0) and losses == sorted(losses, reverse=True)


def test_a_plugin_draws_only_the_examples_that_are_shown(write, tmp_path):
    drawn = []

    class Drawing:
        @svmstruct.hookimpl
        def draw(self, x, y, y_hat):
            drawn.append(x)
            return svmstruct.Html.tag("b", f"{y}<{y_hat}")

    model = svmstruct.learn(write("train.dat", "1 1:1\n2 1:-1\n"), ["multiclass", Drawing()], qp="block")
    test = write("test.dat", "".join(f"2 1:{size}\n" for size in range(1, 401)) + "1 1:1\n" * 5000)
    svmstruct.classify(model, test, report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert re.findall(r"Example (\d+)", page) == [str(number) for number in range(400, 350, -1)]  # the surest first
    assert page.count("<b>2&lt;1</b>") == len(drawn) == 50


def test_unlabelled_data_shows_its_first_predictions(cli, tmp_path):
    cli("learn", "--plugin", "ner", DATA / "namen.train.conll", "model")
    cli("classify", "--report", "page.html", DATA / "nachrichten.txt", "model", "out")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "no labels" in page and "<h3>Example 1, line 1</h3>" in page


def test_the_report_never_replaces_an_input(cli, write):
    data = write("data.html", "up\tgood\ndown\tbad\n")
    cli("learn", "--plugin", "multiclass", data, "model")
    cli("classify", "--report", data, data, "model", status=1)
    assert data.read_text() == "up\tgood\ndown\tbad\n"
