"""What a table or a figure says for itself, once it is copied out of its folder."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

import syntaxlens as sl
from syntaxlens.draw.outputs import save_outputs
from syntaxlens.jobs.ablate import report as ablation
from syntaxlens.jobs.ablate.record import ranking_of
from syntaxlens.jobs.scan.report.tables import scan_tables, side_by_side
from syntaxlens.jobs.study import report as study

CAVEAT = "model-labelled"


def read(path):
    return path.read_text(encoding="utf-8")


def svg_text(path):
    texts = ElementTree.fromstring(read(path)).findall(".//{*}text")
    return " ".join("".join(text.itertext()) for text in texts)


def assert_all_files_speak(folder, signature, caveat=CAVEAT):
    tables, figures = list(folder.glob("tables/*.tex")), list(folder.glob("figures/*.svg"))
    assert tables
    assert figures
    for path in tables:
        comments = [line for line in read(path).splitlines() if line.startswith("%")]
        assert any(signature in line for line in comments)
        for text in map(read, (path, path.with_suffix(".md"))):
            assert (text.count("built-in, 20 sentences"), text.count(caveat)) == (1, 1), path
    for path in figures:
        assert caveat in svg_text(path), path


@pytest.fixture(scope="module")
def scan(tiny, tmp_path_factory):
    return sl.scan(tiny, limit=20, out=tmp_path_factory.mktemp("run"))


@pytest.fixture
def masked(scan):
    score, change = {"accuracy": 70.0}, {"value": 0.0, "low": -1.0, "high": 1.0}
    point = {"k": 1, "top": score, "bottom": score, "random": [score], "top_minus_bottom": change}
    return {
        "name": "tuned",
        "model": "tuned",
        "revision": "0",
        "examples": 12,
        "truncated": 0,
        "metric": "accuracy",
        "metrics": score,
        "baseline": {"accuracy": 50.0},
        "named": None,
        "points": [point],
        "ranking": ranking_of(scan._run).about,
    }


def test_a_scans_files_name_the_treebank_and_its_caveat(scan):
    folder = scan._run.folder
    assert_all_files_speak(folder, scan.signature)
    assert read(folder / "report.html").count(CAVEAT) == 1
    assert not any(CAVEAT in table.note for table in scan_tables(scan._summary).values())
    count = scan.to_dict()["support"]["label_recall"]["NP"]
    assert f"{count} gold brackets" in svg_text(folder / "figures" / "heads-NP.svg")


@pytest.mark.filterwarnings("ignore:the recipe was fitted on")
def test_a_recipes_files_say_that_it_saw_these_sentences(tiny, tmp_path):
    recipe = sl.fit(tiny, strategy="greedy", limit=20)
    scan = sl.scan(tiny, recipe=recipe, limit=20, out=tmp_path)
    assert_all_files_speak(tmp_path, scan.signature, "fitted on 20 of these 20 sentences")


def test_a_comparisons_and_an_ablations_files(scan, masked, tmp_path):
    sl.compare(scan, scan, out=tmp_path / "compare")
    (tmp_path / "ablate").mkdir()
    ablation.save(masked, tmp_path / "ablate")
    for folder in (tmp_path / "compare", tmp_path / "ablate"):
        assert_all_files_speak(folder, scan.signature)
        assert read(folder / "report.html").count(CAVEAT) == 1


def test_a_studys_files(scan, masked, tmp_path):
    compared = sl.compare(scan, scan).to_dict() | {"step": "scan"}
    results = {"title": "t", "comparisons": {"s": [compared]}, "ablations": [masked]}
    results["finetunings"] = []
    save_outputs(tmp_path, study.page(results), study.tables(results))
    assert_all_files_speak(tmp_path, scan.signature)


def test_a_figure_has_a_footer_only_with_a_caveat(tiny, scan):
    plain = sl.scan(tiny, replace(sl.read_treebank(), caveat=""), limit=5)
    for figure in (scan.plot_heads(), scan.plot_layers(), sl.compare(scan, scan).plot()):
        (footer,) = figure.texts
        assert CAVEAT in footer.get_text()
    for figure in (plain.plot_heads(), plain.plot_layers(), sl.compare(plain, plain).plot()):
        assert not figure.texts


def test_the_held_out_table_has_both_variants_and_no_interval_from_too_few(tiny):
    scan = sl.scan(tiny, limit=40)
    rows = {name: cells for name, *cells in scan_tables(scan._summary)["held-out"].rows}
    for key, name in (("verdict", "with"), ("verdict_without_bias", "without")):
        for label, test in scan.to_dict()[key]["labels"].items():
            recall, _, difference, outcome = rows[f"{label}, {name} the bias"]
            assert (recall, outcome) == (test["score"]["value"], test["outcome"])
            assert (" to " in difference) == (outcome != "too few sentences")
    assert {" to " in cells[2] for cells in rows.values()} == {True, False}


def test_side_by_side_shows_the_numbers_of_sentences_if_they_differ(tiny, scan):
    assert "sentences" not in side_by_side([scan._summary] * 2).header
    table = side_by_side([scan._summary, sl.scan(tiny, limit=17)._summary])
    assert [row[table.header.index("sentences")] for row in table.rows] == [20, 20, 17, 17]
