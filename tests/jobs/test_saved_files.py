"""What a table or a figure says for itself, once it is copied out of its folder."""

import warnings
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from task_data import random_model, toy_folder

import syntaxlens as sl
from syntaxlens.jobs.scan.report.overview import side_by_side
from syntaxlens.jobs.scan.report.tables import scan_tables

CAVEAT = "model-labelled"


def read(path):
    return path.read_text(encoding="utf-8")


def svg_text(path):
    texts = ElementTree.fromstring(read(path)).findall(".//{*}text")
    return " ".join("".join(text.itertext()) for text in texts)


def assert_all_files_speak(folder, signature, caveat=CAVEAT):
    tables, figures = set(folder.glob("tables/*.tex")), list(folder.glob("figures/*.svg"))
    tables -= {folder / "tables/finetuning.tex"}  # no treebank goes into it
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


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The folder of a study with the built-in treebank."""
    folder = tmp_path_factory.mktemp("study")
    toy_folder(folder / "toy")
    text = f'version = 1\nmodels = ["{random_model(folder / "base")}"]\n[scans.s]\nlimit = 20\n'
    text += '[tasks.toy]\ndata = "toy"\nepochs = 1\n[ablate]\nk = [1]\nrandom = 1\n'
    (folder / "study.toml").write_text(text)
    with warnings.catch_warnings(action="ignore"):
        sl.study(folder / "study.toml", out=folder / "out")
    return folder / "out"


def test_a_scans_files_name_the_treebank_and_its_caveat(scan):
    folder = scan._run.folder
    assert_all_files_speak(folder, scan.signature)
    assert read(folder / "report.html").count(f"is {CAVEAT}") == 1
    assert not any(CAVEAT in table.note for table in scan_tables(scan._summary).values())
    count = scan.to_dict()["support"]["label_recall"]["NP"]
    assert f"{count} gold brackets" in svg_text(folder / "figures" / "heads-NP.svg")


@pytest.mark.filterwarnings("ignore:the recipe was fitted on")
def test_a_recipes_files_say_that_it_saw_these_sentences(tiny, tmp_path):
    recipe = sl.fit(tiny, strategy="greedy", limit=20)
    scan = sl.scan(tiny, recipe=recipe, limit=20, out=tmp_path)
    assert_all_files_speak(tmp_path, scan.signature, "fitted on 20 of these 20 sentences")


def test_a_comparisons_and_an_ablations_files(study, tmp_path):
    scan = sl.load_run(study / "models/base/scans/s")
    sl.compare(scan, scan, out=tmp_path)
    for folder in (tmp_path, study / "models/base/toy-seed0/ablation"):
        assert_all_files_speak(folder, scan.signature)
        assert read(folder / "report.html").count(f"is {CAVEAT}") == 1


def test_a_studys_files(study):
    assert_all_files_speak(study, sl.load_run(study / "models/base/scans/s").signature)


def test_a_figure_has_a_footer_only_with_a_caveat(tiny, scan):
    plain = sl.scan(tiny, replace(sl.read_treebank(), caveat=""), limit=20)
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
            assert (round(recall, 3), outcome) == (test["score"]["value"], test["outcome"])
            assert (" to " in difference) == (outcome != "too few sentences")
    assert {" to " in cells[2] for cells in rows.values()} == {True, False}


def test_side_by_side_shows_the_numbers_of_sentences_if_they_differ(tiny, scan):
    assert "sentences" not in side_by_side([scan._summary] * 2).header
    table = side_by_side([scan._summary, sl.scan(tiny, limit=17)._summary])
    assert [row[table.header.index("sentences")] for row in table.rows] == [20, 20, 17, 17]
