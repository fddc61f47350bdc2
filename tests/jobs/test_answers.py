"""The answer that opens each command and its page, on results whose right answer is known."""

import json
import shutil
import textwrap
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from browsing import watched_page
from released import JOBS
from scipy import stats

import syntaxlens as sl
from syntaxlens.corpora.pairs.summary import PairsInfo
from syntaxlens.errors import noted, warn
from syntaxlens.jobs.ablate import result as ablations
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.report.base import NO_BETTER_THAN_CONSTANT
from syntaxlens.jobs.compare import judged_report
from syntaxlens.jobs.compare import page as compare_page
from syntaxlens.jobs.compare import report as comparing
from syntaxlens.jobs.compare.judged import compare_judged
from syntaxlens.jobs.compare.result import Change
from syntaxlens.jobs.finetune import report as tuning
from syntaxlens.jobs.finetune.result import finished_finetune
from syntaxlens.jobs.fit import report as fitting
from syntaxlens.jobs.judge import report as judging
from syntaxlens.jobs.judge.result import Judged, JudgeResults, JudgeSettings, Scored
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.task_metrics import beats_guessing

pytestmark = pytest.mark.filterwarnings("ignore::syntaxlens.SyntaxlensWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = FIXTURES / "judging-v1"
UNKNOWN = "tokenizer does not know"


def judged(paradigms, name="m", caveat="", unknown=0, tied=0, doubt=""):
    """paradigms: by name, each pair's margin."""
    scored = tuple(
        Scored(paradigm, "", f"good {at}", f"bad {at}", margin, 0)
        for paradigm, margins in paradigms.items()
        for at, margin in enumerate(margins)
    )
    data = PairsInfo("mine", "0", caveat, len(scored), len(paradigms), {}, unknown, tied)
    return Judged(
        JudgeSettings(name, name, "", (), "zero", "0"), JudgeResults("", data, doubt, scored)
    )


@pytest.mark.parametrize(
    ("margins", "words"),
    [
        ([1] * 80 + [-1] * 20, "more often than chance: its accuracy is 80.00%"),
        ([1] * 55 + [-1] * 45, "does not clearly do better than chance"),
        ([1] * 20 + [-1] * 80, "less often than chance"),
        ([0] * 30, "less often than chance: its accuracy is 0.00%"),
        ([1] * 5, "too few pairs"),
        ([1] * 24 + [-1] * 33, "42.11%"),
    ],
)
def test_judge_sets_the_accuracy_against_chance(margins, words):
    assert words in judging.answer(judged({"a": margins}))


@pytest.mark.parametrize(
    ("given", "is_firm"),
    [
        ({"unknown": 10}, True),
        ({"unknown": 11}, False),
        ({"tied": 80}, False),
        ({"doubt": "Its head may be untrained."}, False),
    ],
)
def test_a_grave_warning_tempers_a_judgement_and_its_comparison(given, is_firm):
    runs = judged({"a": [1] * 100}), judged({"a": [1] * 20 + [0] * 80}, "n", **given)
    for answer in judging.answer(runs[1]), judged_report.answer(compare_judged(runs, None, None)):
        assert answer.endswith("A warning below puts that in doubt.") != is_firm


def test_five_pairs_that_all_change_show_no_gain():
    found = compare_judged([judged({"a": [-1] * 5}), judged({"a": [1] * 5}, "n")], None, None)
    assert found.runs[0].overall.accuracy_change.low > 0
    assert "only 5 pairs, too few to tell" in judged_report.answer(found)
    assert "too little data to tell" in judged_report.finding(found)


def test_judge_shows_the_weakest_of_many_paradigms_and_says_so():
    found = judged({f"p{at}": [1] * (at // 2) + [-1] * (33 - at // 2) for at in range(67)})
    table = judging.main_table(found)
    assert "the weakest 14 of 67" in table.title
    assert [row[0] for row in table.rows] == [*(f"p{at}" for at in range(14)), "all"]
    assert "are p0 and 1 other, with 0.00%" in judging.details(found)[-1]
    assert len(judging.details(judged({"a": [1, -1], "b": [-1, 1]}))) == 1


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ([1, 2, -1, -2] * 25, "Nothing differs"),
        (
            [1, 2, 1, 2] * 25,
            "The scores differ. Compared with m, the overall accuracy is clearly higher",
        ),
        ([2, 1, -2, -1] * 25, "There is no clear difference."),
        (
            [0.5, 1, -2, -3] * 25,
            "(+0.00 points). But the margin is clearly lower in n (-0.88 nats)",
        ),
    ],
)
def test_judged_models_differ_in_accuracy_or_in_margin(after, words):
    runs = judged({"a": [1, 2, -1, -2] * 25}), judged({"a": after}, "n")
    assert words in judged_report.answer(compare_judged(runs, None, None))


@pytest.fixture(scope="module")
def compared():
    """Of scans whose tokenizer knows few of the words."""
    runs = [sl.load_run(JOBS / name)._run for name in ("scan-base", "scan-tuned")]
    scans = [sl.Scan(replace(run, unknown_words=run.words // 2)) for run in runs]
    return sl.compare(*scans, names=["base", "tuned"], fine_tuned=True)._results


def with_changes(results, upper, lower=0.5, spread=None, name="tuned"):
    """A run whose changes are each known to within 1."""

    def change(value):
        return Change(value, value - 1, value + 1, spread)

    (run,) = results.runs
    best = dict.fromkeys(run.change.best, change(0))
    halves = {"lower": change(lower), "upper": change(upper)}
    return replace(run, name=name, change=replace(run.change, best=best, halves=halves))


@pytest.mark.parametrize(
    ("changes", "opening", "words"),
    [
        ((3,), "The scores changed.", "clearly higher in tuned (+3.00 points)"),
        ((-3,), "The scores changed.", "clearly lower in tuned (-3.00 points)"),
        ((1,), "There is no clear change.", "not clearly different in tuned (+1.00 points)"),
        ((3, 3, 4), "There is no clear change.", "not clearly different"),
        (
            (0, -2),
            "Some scores changed.",
            "But the lower layers' mean sentence F1 is clearly lower",
        ),
        ((3, -2), "The scores changed.", "But the lower layers' mean sentence F1 is clearly lower"),
    ],
)
def test_compare_says_whether_anything_changed(compared, changes, opening, words):
    results = replace(compared, runs=[with_changes(compared, *changes)], in_doubt=False)
    answer = comparing.answer(results)
    assert answer.startswith(opening) and words in answer


def test_a_label_that_alone_differs_is_told(compared):
    run = with_changes(compared, 0)
    best = {**run.change.best, "label_recall.NP": Change(9, 5, 13, None)}
    results = replace(compared, runs=[replace(run, change=replace(run.change, best=best))])
    told = "But the best head's NP recall is clearly higher in tuned (+9.00 points)."
    assert told in comparing.answer(results)
    assert comparing.main_table(results).rows[-1][1] == "+9.00 [+5.00, +13.00]"


def test_the_overview_names_every_rows_measure(compared):
    tuned = with_changes(compared, 3)
    other = replace(tuned, name="other", before_and_after=False)
    rows = comparing.main_table(replace(compared, runs=[tuned, other])).rows
    assert [row[0] for row in rows[-2:]] == ["other", "  best head's sentence F1"]


def test_many_checkpoints_share_a_sentence_and_a_row_each(compared):
    runs = [with_changes(compared, 2 + at, name=f"step-{at}") for at in range(10)]
    results = replace(compared, runs=runs)
    assert "clearly higher in 10 runs (+2.00 to +11.00 points)" in comparing.answer(results)
    assert len(comparing.main_table(results).rows) == 10
    assert len(comparing.main_table(results, whole=True).rows) == 40


def test_the_overview_gives_each_runs_own_upper_layers(compared):
    def upper(name):
        results = sl.load_run(JOBS / name).results
        last = max(own["layer"] for own in results)
        scores = [own["sentence_f1"] for own in results if own["layer"] > last / 2]
        return sum(scores) / len(scores)

    row = next(row for row in comparing.main_table(compared).rows if "upper" in row[0])
    assert row[2:] == pytest.approx([upper("scan-base"), upper("scan-tuned")], abs=1e-3)


def test_a_scans_warning_tempers_the_comparison_and_is_on_its_pictures(compared):
    assert comparing.answer(compared).endswith("A warning below puts that in doubt.")
    assert sum(UNKNOWN in text for text in comparing.caveats(compared)) == 1
    assert UNKNOWN in compare_page.changes(compared).caveat


def test_a_few_sentences_keep_their_intervals_and_get_no_verdict(tiny, tiny_name):
    untrained = sl.load_model(tiny_name, random_weights=True)
    results = sl.compare(sl.scan(tiny, limit=2), sl.scan(untrained, limit=2))._results
    change = results.runs[0].change
    found = [*change.layers, *change.heads, *change.halves.values()]
    assert any(own.low > 0 or own.high < 0 for own in found)
    assert not any(own.direction for own in found)
    assert "only 2 sentences, too few to tell" in comparing.answer(results)
    assert "too little data to tell" in comparing.finding(results)
    tuned = replace(results, runs=[replace(results.runs[0], before_and_after=True)])
    assert "cannot be tested" in comparing.finding(tuned)
    assert "too few" in compare_page.head_maps(tuned)[0].caption


def effects(own, random, beyond=None, quantity="margin", caveats=(), accuracy=90, others=0):
    """Masking the scan's two heads changes the quantity by `own`, to within 0.5.

    others: how much lower it is without the gradient's heads.
    """
    record = ablations.EFFECTS.finished(STORED)

    def around(value):
        return Interval(value, value - 0.5, value + 0.5)

    measured = ablations.Measured(("0.0", "1.1"), own, around(own), None)
    if beyond is None and random:
        beyond = own - sum(random) / len(random)
    gap = around(beyond) if random else None
    used = replace(measured, change=around(own - others))
    checks = ablations.Checks(50, 1, (), used, measured, around(others), tuple(random), gap)
    results = replace(
        record.results,
        about=replace(record.results.about, caveats=caveats),
        whole=replace(record.results.whole, accuracy=accuracy, examples=100),
        quantity=quantity,
        checks=checks,
    )
    return report_of(replace(record, results=results))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ((-2, [0] * 19), "The model needs the scan's best 2 heads more than random ones"),
        ((-2, [0] * 5), "seems to need the scan's best 2 heads more"),
        ((2, [0] * 19, None, "loss"), "needs the scan's best 2 heads more"),
        ((-2, [0] * 19, None, "loss"), "does better without"),
        ((2, [0] * 19), "does better without"),
        ((-2, [-2] * 19), "It is unclear"),
        ((-2, [-3, 0, 0, 0]), "It is unclear"),
        ((-0.4, [1] * 19), "It is unclear"),
        ((0, [-2] * 19), "less than random ones"),
        ((-2, []), "No random heads were masked"),
        ((-2, [0] * 19, None, "margin", (), 50), "no better than chance"),
        ((-2, [0] * 19, None, "margin", (), 55), "seems to need the scan's best 2 heads more"),
        ((2, [0] * 19, None, "loss", (NO_BETTER_THAN_CONSTANT,)), "answers on another scale"),
    ],
)
def test_each_head_says_whether_the_heads_are_needed(given, words):
    report = effects(*given)
    assert words in report.answer()
    assert report.finding().startswith(report.answer().partition(":")[0])


def test_each_heads_json_says_what_limits_its_verdict():
    few = effects(-2, [0] * 5)
    assert few.verdict() == "used" and "one time in 6" in few.finding()
    guessing = effects(-2, [0] * 19, accuracy=50)
    assert "show nothing. At face value, the model seems to need" in guessing.finding()
    # The scan's heads help, and the gradient's do nothing.
    outdone = effects(2, [0] * 19, others=2)
    assert outdone.verdict() == "not the most used"
    for text in outdone.finding(), outdone.details()[-1]:
        assert "clearly worse without the gradient's top 2 heads (+0.00)" in text


def test_each_head_says_where_lower_is_better():
    report = effects(2, [0], quantity="loss")
    for text in (report.details()[0], report.main_table().note, report.picture().caption):
        assert "A lower loss is better" in text


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ([[0, -1], [3, 0]], "head 0.1 matters most"),
        ([[-1, -1], [3, 0]], "head 0.0 is among those"),
        ([[0, 0], [3, 0]], "needs no single head"),
    ],
)
def test_an_estimate_alone_claims_no_check(grid, words):
    record = effects(0, []).record
    whole = replace(record.results.whole, effects=grid)
    record = replace(record, results=replace(record.results, checks=None, whole=whole))
    answer = report_of(record).answer()
    assert words in answer and "No head was masked" in answer


def edges(gold, control, reach):
    record, gap = ablations.EDGES.finished(STORED), gold - control
    loss = ablations.Loss(30, 200, gold, control, gap, reach and (gap - reach, gap + reach))
    return report_of(replace(record, results=replace(record.results, whole=loss)))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ((2, 1, 0.5), "The model needs attention between linked words more"),
        ((1, 2, 0.5), "The model needs attention between linked words less"),
        ((2, 1, 1), "It is unclear"),
        ((-1, -2, 0.5), "does no worse without"),
        ((2, 1, None), "too few sentences"),
    ],
)
def test_edges_say_whether_linked_words_matter(given, words):
    assert words in edges(*given).answer()


def test_edges_that_cost_nothing_are_not_said_to_matter():
    together = edges(-1, -2, 0.5).finding().partition("Cut one at a time")[0]
    assert "neither cut does harm" in together and "matter" not in together


@pytest.mark.parametrize(
    ("classes", "score", "words"),
    [
        (("a", "b"), 70, "clearly better than guessing: on 100 dev examples, its accuracy is 70"),
        (("a", "b"), 55, "does not clearly do better"),
        (("a", "b"), 50, "does no better"),
        ((), 30, "does clearly better"),
        ((), 10, "does not clearly do better"),
        ((), -40, "does no better"),
    ],
)
def test_finetune_sets_the_score_against_guessing(classes, score, words):
    record = finished_finetune(JOBS / "finetune")
    results = replace(
        record.results,
        metrics={"accuracy": score, "spearman": score},
        baseline={"accuracy": 50, "spearman": 0},
        examples=replace(record.results.examples, dev=100),
    )
    settings = replace(record.settings, classes=classes)
    assert words in tuning.answer(replace(record, settings=settings, results=results))


@pytest.mark.parametrize("examples", range(1, 9))
def test_a_perfect_score_beats_a_coin_only_where_the_binomial_test_says_so(examples):
    chance = stats.binomtest(examples, examples, alternative="greater").pvalue
    assert beats_guessing("accuracy", 100, 50, examples) == (chance < 0.025)


def test_fit_gives_a_score_only_if_it_has_one():
    parser = sl.load_recipe(FIXTURES / "v2/parser-recipe/parser.json")._data
    assert "not yet scored" in fitting.answer(replace(parser, cross_validation=None))
    checked = fitting.CrossValidation(5, {"labelled_f1": 2400 / 57, "las": 2400 / 57}, {})
    assert "scores 42.11 " in fitting.answer(replace(parser, cross_validation=checked))
    assert fitting._best_layer({"0": 1, "1": 2, "2": 2}, "UUAS").startswith("Layers 1, 2 score")


RIGHT = "(S (NN a) (VP (VB b) (NP (DT c) (NN d))))"
SPLIT = "(S (NP (DT a) (NN b)) (VP (VB c) (NN d)))"
LEFT = "(S (NP (NP (DT a) (NN b)) (NN c)) (VB d))"


@pytest.mark.parametrize(
    ("gold", "predicted", "words"),
    [
        ([RIGHT], [RIGHT], "100.00 sentence F1, which is level with the best baseline (right-"),
        ([RIGHT], [SPLIT], "50.00 sentence F1, which is below the best baseline (right-"),
        ([RIGHT, LEFT], [RIGHT, LEFT], "100.00 sentence F1, which is above the best baseline"),
    ],
)
def test_score_sets_the_trees_against_the_best_baseline(cli, tmp_path, gold, predicted, words):
    paths = tmp_path / "gold.mrg", tmp_path / "predicted.mrg"
    for path, trees in zip(paths, (gold, predicted), strict=True):
        path.write_text("\n".join(trees))
    assert words in cli("score", *paths).out.splitlines()[0]


def test_each_command_fits_a_screen_and_all_gives_more(cli, conllu_file):
    for *command, opening, further in (
        ("inspect", "built-in holds 100 constituency trees", "Conventions"),
        ("score", conllu_file, conllu_file, "The trees score 100.00 LAS", "Recall by relation"),
        ("compare", JOBS / "scan-base", JOBS / "scan-base", "Nothing differs", "Best scores"),
        ("compare", STORED, STORED, "Nothing differs", "Accuracy by paradigm"),
    ):
        printed = cli(*command).out
        lines = [part for line in printed.splitlines() for part in textwrap.wrap(line, 100) or [""]]
        assert printed.startswith(opening) and len(lines) <= 35
        assert printed.count("\n──") == 1 and "--all" in printed
        assert further not in printed and further in cli(*command, "--all").out


def test_notes_are_sentences_and_few():
    with noted() as notes:
        warn("dev.tsv: odd")
        warn("the result has this", in_result=True)
        for number in (1, 1, 2, 3, 4, 5):
            warn(f"is {number} right?")
    warn("too late")
    assert notes[:2] == ["dev.tsv: odd.", "Is 1 right?"]
    assert notes[4:] == ["There were 2 more warnings, which were printed as this ran."]


def test_notes_are_a_threads_own_and_outlast_pythons_filters():
    with warnings.catch_warnings(), ThreadPoolExecutor(1) as other:
        warnings.simplefilter("ignore")
        with noted() as notes:
            other.submit(warn, "of another job").result()
            warn("it is hidden")
        assert notes == ["It is hidden."]
        warnings.simplefilter("error")
        with pytest.raises(sl.SyntaxlensWarning), noted() as notes:
            warn("it is raised")
        warnings.simplefilter("ignore")
        warn("too late")
        assert notes == ["It is raised."]


@pytest.mark.usefixtures("blank_figures")
def test_a_readers_warning_reaches_the_page(cli, tiny_name, tmp_path):
    rows = [{"good": "It is.", "bad": "It am.", "paradigm": name} for name in ("be", "Be")]
    (tmp_path / "pairs.json").write_text(json.dumps(rows))
    for name, *data in (("judge",), ("ablate", "pairs", "--data")):
        out = tmp_path / name
        outcome = cli(name, tiny_name, *data, tmp_path / "pairs.json", "--out", out)
        for text in (outcome.err, outcome.out, (out / "report.html").read_text()):
            assert "count as two paradigms" in text


@pytest.mark.usefixtures("blank_figures")
def test_a_rankings_warning_reaches_a_folder_of_the_first_release(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(JOBS, tmp_path / "jobs"))
    run = sl.load_run("scan-base")._run
    ranking = sl.Scan(replace(run, unknown_words=run.words // 2))
    chosen = {"data": "toy", "ranking": ranking, "random": 2}
    sl.ablate("finetune", "custom", out="ablate", **chosen)
    assert UNKNOWN in Path("ablate/report.html").read_text()
    assert UNKNOWN in " ".join(report_of(ablations.finished_ablate(Path("ablate"))).caveats())
    each = sl.ablate("finetune", "custom", each_head=True, exact=0, **chosen)
    assert UNKNOWN in " ".join(each.to_dict()["caveats"])


@pytest.mark.usefixtures("blank_figures")
def test_a_phones_first_screen_has_the_answer_and_its_warnings(compared, tmp_path, browser):
    caveat = "These pairs are model-labelled."
    one, other = judged({"a": [1, 2, -1] * 30}, caveat=caveat), judged({"a": [1, 2, 1] * 30}, "n")
    curves = ablations.finished_ablate(JOBS / "ablate")
    curves = replace(curves, results=replace(curves.results, warnings=(caveat,)))
    pages = {
        "judge": (judging.page(one), "66.67"),
        "judged": (judged_report.page(compare_judged([one, other], None, None)), "+33.33"),
        "compare": (compare_page.page(compared), "+5.63"),
        "heads": (effects(-2, [-0.25] * 5, caveats=(caveat,)).page(), "-0.25"),
        "edges": (edges(2.25, 1, 0.5).page(), "2.25"),
        "curves": (report_of(curves).page(), "59.72"),
    }
    for name, (made, figure) in pages.items():
        path = tmp_path / f"{name}.html"
        path.write_text(made.to_html(), encoding="utf-8")
        with watched_page(browser, path.as_uri()) as page:
            page.set_viewport_size({"width": 390, "height": 800})
            for kind in (".finding", ".caveat", ".detail"):
                boxes = [own.bounding_box() for own in page.locator(f"header {kind}").all()]
                assert boxes and all(box["y"] + box["height"] <= 800 for box in boxes), name
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
            assert figure in page.locator("header").inner_text(), name
            assert any(figure in cell for cell in page.locator("td").all_inner_texts()), name
