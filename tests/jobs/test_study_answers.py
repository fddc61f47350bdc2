"""A study's answers on made-up results whose right answers are known, and its report sent alone."""

import json
import shutil
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest
from browsing import watched_page
from released import JOBS
from scipy.stats import binomtest

import syntaxlens as sl
from syntaxlens.cli import terminal
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.result import About, EdgeResults, Loss, Named, Point
from syntaxlens.jobs.compare.result import Best, Change
from syntaxlens.jobs.finetune.result import Sizes
from syntaxlens.jobs.judge.result import Scored, finished_judge
from syntaxlens.jobs.study.answers import answers_of
from syntaxlens.jobs.study.report import evidence, masking, text
from syntaxlens.jobs.study.report.caveats import caveats_of
from syntaxlens.jobs.study.result import StepNames
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.curves import Estimate
from syntaxlens.scoring.task_metrics import beats_guessing


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The first release's finished study, reported anew."""
    folder = shutil.copytree(JOBS, tmp_path_factory.mktemp("study") / "jobs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("syntaxlens.draw.page.figure_bytes", lambda *_: b"<svg></svg>")
        study = sl.study("study.toml", out="study", device="cpu")
    return study, folder / "study"


@pytest.fixture
def real(released):
    return released[0]._found


def first(mapping):
    return next(iter(mapping.values()))


def step(name, seed, part):
    """name: `model/task`, or a base model's."""
    own = name if seed is None else f"{name}-seed{seed}"
    return StepNames(f"models/{own}/{part}", own, name, seed, part)


def answer(found, topic):
    return next(own for own in answers_of(found) if own.topic == topic)


def trained(real, scores):
    """scores: by `model/task`, each seed's accuracy on 400 examples, where the majority has 50."""
    record = first(real.finetunings)
    sizes = replace(record.results.examples, dev=400)
    results = replace(record.results, baseline={"accuracy": 50.0}, examples=sizes)
    records = {
        step(name, seed, "model"): replace(
            record, results=replace(results, metrics={"accuracy": score})
        )
        for name, own in scores.items()
        for seed, score in enumerate(own)
    }
    return replace(real, finetunings=records)


def curves(real, top, bottom=88.0, random=(80.0, 82.0, 84.0), whole=90.0, reach=2.0):
    """At k = 1 each masking scores one more than is given, and at k = 2 one less."""

    def point(k, shift):
        scores = [{"accuracy": score + shift} for score in (top, bottom, *random)]
        gap = Interval(top - bottom, top - bottom - reach, top - bottom + reach)
        return Point(k, *scores[:2], gap, tuple(scores[2:]))

    record = first(real.ablations)
    figures = {"metrics": {"accuracy": whole}, "baseline": {"accuracy": 50.0}, "examples": 400}
    results = replace(record.results, points=(point(1, 1), point(2, -1)), **figures)
    return replace(record, settings=replace(record.settings, random=len(random)), results=results)


def masked(real, records):
    """records: by `model/task`, each seed's."""
    steps = {
        step(name, seed, "ablation"): record
        for name, own in records.items()
        for seed, record in enumerate(own)
    }
    return replace(real, ablations=steps)


def test_an_earlier_release_s_study_is_answered_with_no_step_run_again(released):
    study, folder = released
    assert {own["state"] for own in study.steps} == {"done"}
    stored = json.loads((folder / "summary.json").read_text())
    assert stored["answers"] == study.to_dict()["answers"]
    trees, learning, change, heads = stored["answers"]
    scan = sl.load_run(folder / "models/base/scans/trees").to_dict()
    assert trees["rows"][0]["place"] == "head {layer}.{head}".format(**scan["best"])
    assert trees["rows"][0]["low"] == pytest.approx(scan["verdict"]["difference"]["low"], abs=1e-3)
    then = json.loads((JOBS / "printed/study.json").read_text())
    assert learning["rows"][0]["score"] == round(then["finetunings"][0]["metrics"]["accuracy"], 4)
    upper = then["comparisons"]["trees"][0]["runs"][0]["change"]["halves"]["upper"]["value"]
    assert change["rows"][0]["difference"] == pytest.approx(upper, abs=1e-3)
    assert heads["rows"][0]["score"] == round(
        then["ablations"][0]["points"][0]["top"]["accuracy"], 4
    )
    assert all("only one seed" in own["text"] for own in (learning, change))


@pytest.mark.parametrize("examples", [20, 81, 400])
def test_learnt_means_that_wilson_s_interval_lies_above_the_majority(examples):
    for right in range(examples + 1):
        low = binomtest(right, examples).proportion_ci(method="wilson").low
        assert beats_guessing("accuracy", 100 * right / examples, 60, examples) == (low > 0.6)


@pytest.mark.parametrize(
    ("scores", "verdict", "words"),
    [
        ([90.0, 92.0, 94.0], "learnt", ["Yes for qqp (accuracy 92.00 against 50.00", "agree."]),
        ([90.0], "learnt", ["Yes for qqp", "only one seed"]),
        ([90.0, 50.0], "seeds disagree", ["The seeds disagree for qqp"]),
        ([52.0, 53.0], "unclear", ["Not clearly for qqp"]),
        ([50.0, 48.0], "not learnt", ["No for qqp"]),
    ],
)
def test_whether_the_task_was_learnt(real, scores, verdict, words):
    found = answer(trained(real, {"bert/qqp": scores}), "learning")
    assert [row.verdict for row in found.rows] == [verdict]
    assert [own for own in words if own not in found.text] == []


def test_a_big_study_is_answered_in_a_few_words(real):
    tasks = "qqp", "stsb", "qnli", "mnli"
    scores = {f"{model}/{task}": [90.0] * 3 for model in ("bert", "roberta") for task in tasks}
    found = answer(trained(real, scores), "learning")
    assert found.text == "Yes for all 4 tasks in both models. The seeds agree."
    assert found.short == "Yes for all 4 tasks in both models."
    found = answer(trained(real, scores | {"roberta/mnli": [50.0] * 3}), "learning")
    assert found.text.startswith(
        "Yes for qqp, stsb and qnli in both models, and mnli in bert. No for mnli in roberta:"
    )
    few = {name: [90.0] * 3 if name == "bert/qqp" else [50.0] * 3 for name in scores}
    found = answer(trained(real, few), "learning")
    assert found.text.startswith("Yes for qqp in bert. No for the other 7:")
    assert found.short == "Yes for qqp in bert; no for the other 7."
    unsure = {name: [49.0, 51.0] for name in list(scores)[:5]}
    found = answer(trained(real, scores | unsure), "learning")
    assert "disagree on the sign in 5 and on the verdict in 5 of these 8 cases" in found.text
    assert found.short.endswith("Not every seed agrees.")
    assert answer(big(real), "learning").short == (
        "Yes in 3 of 8 cases; with some seeds in 2; unclear in 1; no in 2."
    )


def big(real):
    """Two models, four tasks and three seeds, with most verdicts that there are."""
    models, tasks = ("bert-base-uncased", "roberta-base"), ("qqp", "stsb", "qnli", "mnli")
    names = [f"{model}/{task}" for model in models for task in tasks]
    yes, some, no = [90.0] * 3, [90.0, 90.0, 50.0], [50.0] * 3
    scores = [yes, some, no, yes, [52.0] * 3, yes, some, no]
    tops = [70, 80, 86, 70, 80, 86, 70, 70]
    records = {name: [curves(real, top)] * 3 for name, top in zip(names, tops, strict=True)}
    return masked(trained(real, dict(zip(names, scores, strict=True))), records)


def test_a_regression_has_no_majority_class(real):
    at, record = next(iter(real.finetunings.items()))
    figures = {"metrics": {"spearman": 80.0}, "baseline": {"spearman": 0.0}}
    settings, results = replace(record.settings, classes=()), replace(record.results, **figures)
    found = replace(real, finetunings={at: replace(record, settings=settings, results=results)})
    assert answer(found, "learning").short == (
        "Yes (Spearman's correlation 80.00 against 0.00 for a constant answer). "
        "This rests on one seed."
    )


@pytest.mark.parametrize(("low", "is_tempered"), [(-1.0, True), (1.0, False)])
def test_a_lead_that_needs_the_bias_says_so_in_short(real, low, is_tempered):
    def read(low):
        lead = Estimate(5.0, Interval(5.0, low, 9.0))
        return replace(real.reads["trees"][0], score=45.0, place="head 1.2", lead=lead)

    found = replace(real, reads={"trees": [replace(read(2.0), without_bias=read(low))]})
    short = answer(found, "trees").short
    assert short.startswith(
        "The trees beat the best baseline (head 1.2, held-out sentence F1 45.00 against 40.00)."
    )
    assert ("That lead is not clear without the method's bias." in short) == is_tempered


def changed(real, changes, heads, spread, tested=True):
    """Each seed's change of the best head and of the upper layers, with an interval of ±1."""
    ((place, compared),) = real.comparisons["trees"].items()

    def run(value, head, spread):
        change, own = Change(value, value - 1, value + 1, spread, tested=tested), compared.runs[0]
        both = replace(own.change, best={compared.metric: change}, halves={"upper": change})
        return replace(own, change=both, best={compared.metric: Best(0, None, (head,))})

    each = zip(changes, heads, strict=True)
    seeds = {step("base/toy", n, "scans/trees"): run(*own, None) for n, own in enumerate(each)}
    together = replace(compared, runs=[run(sum(changes) / len(changes), heads[0], spread)])
    base = replace(compared.base, best={compared.metric: Best(40.0, None, ("1.0",))})
    together = replace(together, base=base)
    return replace(real, comparisons={"trees": {place: together}}, seeds={"trees": seeds})


@pytest.mark.parametrize(
    ("changes", "heads", "spread", "verdict", "differ"),
    [
        ([2, 3, 4], "1.0 1.0 1.0", 1.0, "rises", []),
        ([-2, -3, -4], "1.0 1.1 1.0", 1.0, "falls", ["best head"]),
        ([0.5, 3, 4], "1.0 1.0 1.0", 1.8, "rises", ["verdict"]),
        ([-0.2, 0.1, 0.4], "1.0 1.0 1.0", 0.3, "no clear change", ["sign"]),
        ([2, 2, 20], "1.0 1.0 1.0", 10.4, "no clear change", ["size"]),
        ([-0.1, 4, 4], "1.0 1.0 1.0", 2.4, "seeds disagree", ["sign", "verdict"]),
        ([-3, 0, 3], "1.0 1.0 1.0", 3.0, "seeds disagree", ["sign", "verdict"]),
    ],
)
def test_how_the_heads_changed(real, changes, heads, spread, verdict, differ):
    found = answer(changed(real, changes, heads.split(), spread), "change")
    upper, best = found.rows
    assert (upper.verdict, best.verdict, best.disagreements) == (verdict, verdict, differ)
    assert best.differences == pytest.approx(changes)
    assert ("The seeds agree." in found.text) == (not differ)
    assert ("The same head stays best." in found.text) == ("1.1" not in heads)
    for what in {"sign", "size", "best head"} & set(differ):
        assert f"The seeds disagree on the {what} for toy." in found.text
    assert ("Not every seed agrees." in found.short) == (differ in (["verdict"], ["size"]))


def test_too_few_sentences_do_not_pass_for_no_change(real):
    found = answer(changed(real, [5, 5], ["1.0"] * 2, 0.0, tested=False), "change")
    assert {row.verdict for row in found.rows} == {"too few sentences"}
    assert "no clear change" not in found.short + found.text


@pytest.mark.parametrize(("score", "is_tempered"), [(50.0, True), (90.0, False)])
def test_a_change_is_not_put_down_to_a_task_that_was_not_learnt(real, score, is_tempered):
    found = trained(changed(real, [2, 3, 4], ["1.0"] * 3, 1.0), {"base/toy": [score] * 3})
    told = answer(found, "change").text
    assert ("For toy, the task was not clearly learnt" in told) == is_tempered


@pytest.mark.parametrize(
    ("given", "verdict", "opening"),
    [
        ({"top": 70, "random": [80.0] * 19}, "needed", "The task needs the most syntactic heads"),
        ({"top": 70}, "seems needed", "The task seems to need the most syntactic heads more"),
        ({"top": 80}, "like random", "The task does not clearly need"),
        ({"top": 70, "random": [60.0] + [80.0] * 37}, "like random", "The task does not clearly"),
        ({"top": 70, "random": [60.0] + [80.0] * 38}, "needed", "The task needs"),
        ({"top": 90, "bottom": 98, "random": [94.0] * 19}, "unclear", "The task does not clearly"),
        ({"top": 95, "random": [92.0] * 3}, "like random", "The task does not clearly"),
        ({"top": 86}, "less than random", "The task seems to need the most syntactic heads less"),
        ({"top": 70, "bottom": 69}, "unclear", "The task does not clearly need"),
        ({"top": 70, "reach": 20}, "unclear", "The task does not clearly need"),
        ({"top": 70, "random": []}, "no control", "The task may or may not need"),
        ({"top": 30, "whole": 50}, "not learnt", "The model has not learnt the task"),
        ({"top": 30, "whole": 53}, "not learnt", "The model is not clearly better than guessing"),
    ],
)
def test_whether_the_task_needs_the_heads(real, given, verdict, opening):
    record = curves(real, **given)
    assert report_of(record).finding().startswith(opening)
    assert report_of(record).main_table().rows[-1][:2] == ["mean over k", given["top"]]
    found = answer(masked(real, {"bert/qqp": [record] * 3}), "task_heads")
    assert [(row.verdict, row.score) for row in found.rows] == [(verdict, given["top"])]
    assert found.text.startswith("Yes") == (verdict == "needed")
    for advice in ("up to one test in 4", "set random = 19 under [ablate]"):
        assert (advice in found.text) == (verdict == "seems needed")
    assert found.short.startswith("Yes") == (verdict == "needed")
    assert ("too few for a firm answer" in found.short) == (verdict == "seems needed")
    assert found.text.startswith("Masking tells nothing") == (verdict == "not learnt")


@pytest.mark.parametrize(("score", "verdict"), [(70.0, "too few examples"), (50.0, "not learnt")])
def test_a_learnt_task_stays_so_when_it_is_masked_on_fewer_examples(real, score, verdict):
    record = curves(real, 30, whole=53)
    record = replace(record, results=replace(record.results, examples=100))
    study = masked(trained(real, {"bert/qqp": [score]}), {"bert/qqp": [record]})
    found = answer(study, "task_heads")
    (row,) = found.rows
    assert (row.verdict, row.seeds[0].verdict) == (verdict, verdict)
    assert ("Raise limit under [ablate]" in found.text) == (score == 70)
    assert (answer(study, "learning").rows[0].verdict == "learnt") == (score == 70)


def test_a_ranking_that_a_causal_model_cannot_see_puts_the_answer_in_doubt(real):
    record = curves(real, 70, random=[80.0] * 19)
    by = record.settings.ranking
    caveat = "The model is causal, so argmax misses every governor on a word's right."
    blind = replace(by, treebank=replace(by.treebank, caveat=caveat))
    for ranking in (by, blind):
        own = replace(record, settings=replace(record.settings, ranking=ranking))
        study = replace(masked(real, {"bert/qqp": [own]}), doubted=frozenset())
        assert ("in doubt" in answer(study, "task_heads").short) == (ranking is blind)


@pytest.mark.parametrize("random", [19, 38, 39, 99])
def test_heads_that_are_as_good_as_random_are_needed_at_most_one_time_in_20(real, random):
    """Such heads take each rank among the random maskings equally often."""
    controls = [60 + at / 10 for at in range(random)]
    ranks = (curves(real, 59.95 + rank / 10, random=controls) for rank in range(random + 1))
    assert sum(report_of(own).verdict() == "more" for own in ranks) == (random + 1) // 20


@pytest.mark.parametrize(("high", "verdict"), [(-1.0, "seems more"), (1.0, "unclear")])
def test_named_heads_are_needed_only_if_their_cost_is_clear(real, high, verdict):
    record = curves(real, 70)
    named = Named({"accuracy": 85.0}, Interval(-5, -10, high), ({"accuracy": 89.0},))
    results = replace(record.results, points=(), named=named)
    assert report_of(replace(record, results=results)).verdict() == verdict


def test_masking_over_seeds_that_disagree_or_did_not_learn(real):
    needs, spares, lost = curves(real, 70), curves(real, 86), curves(real, 30, whole=50)
    study = masked(real, {"bert/qqp": [needs, spares, needs], "bert/mnli": [needs, lost, needs]})
    found = answer(study, "task_heads")
    qqp, mnli = found.rows
    assert (qqp.verdict, qqp.disagreements) == ("seeds disagree", ["sign", "verdict"])
    assert (mnli.verdict, mnli.score, mnli.control) == ("seems needed", 70, 82)
    assert "disagree for qqp (accuracy 75.33 without them, 82.00 without random" in found.text
    assert "do not clearly beat guessing are left out for mnli." in found.text
    assert found.short.startswith("It seems so for mnli; the seeds disagree for qqp.")
    alone = answer(masked(real, {"bert/qqp": [lost, needs, lost]}), "task_heads")
    assert "only one seed" in alone.text and "rests on one seed" in alone.short
    shown = evidence.overview([found]).text_rows()
    assert shown[1][:5] == ["  qqp", "seeds disagree", "75.33", "82.00", "-6.67"]
    assert shown[1][-1] == "-12.00 to +4.00"

    (picture,) = masking.pictures(study)
    (axes,) = picture.figure.axes
    drawn = [list(line.get_ydata()) for line in axes.lines if len(line.get_ydata()) == 3]
    bottom, random = [90, 89, 87], [90, 83, 81]
    expected = [[90, 229 / 3, 223 / 3], bottom, random, [90, 71, 69], bottom, random]
    assert drawn == list(map(pytest.approx, expected))
    legend = [text.get_text() for text in picture.figure.legends[0].texts]
    assert legend[:4] == ["qqp", "mnli (2 of 3 seeds)", "range of 3 seeds", "top k masked"]


def test_grammar_and_edges_are_answered_by_their_intervals(real):
    judged = finished_judge(Path(__file__).parents[1] / "fixtures/judging-v1")

    def with_right(right):
        pairs = [
            Scored("p", "", "good", "bad", 0.0, -1.0 if n < right else 1.0) for n in range(100)
        ]
        return replace(judged, results=replace(judged.results, scored=tuple(pairs)))

    def with_loss(interval):
        loss = Loss(30, 300, 1.5, 1.0, 0.5, interval)
        results = EdgeResults(About("", "", ()), 0, loss, loss, {}, {})
        return replace(first(real.ablations), results=results)

    rights, ends = {"a": 80, "b": 55, "c": 20}, {"a": (0.1, 0.9), "b": (-0.1, 1.1), "c": None}
    found = replace(
        real,
        judgements={step(m, None, "pairs/x/judge"): with_right(n) for m, n in rights.items()},
        grammar={"x": []},
        ablations={step(m, None, "edges/y"): with_loss(own) for m, own in ends.items()},
    )
    assert answer(found, "grammar").text.startswith("Yes for a. Not clearly for b. No for c,")
    assert "in doubt" not in answer(found, "grammar").short
    untrained = replace(judged, results=replace(judged.results, doubt="Its head is untrained."))
    doubted = replace(found, judgements={step("a", None, "pairs/x/judge"): untrained})
    assert answer(doubted, "grammar").short.endswith("A warning puts this in doubt.")
    verdicts = [row.verdict for row in answer(found, "edges").rows]
    assert verdicts == ["yes", "unclear", "too few sentences"]


def test_each_warning_is_given_once_with_what_it_holds_for(real):
    everywhere, unknown, typo = "It is small.", "Most words are unknown.", "A label is rare."
    warnings = {step(model, None, "scans/trees"): [everywhere] for model in ("base", "other")}
    for seed in range(3):
        warnings[step("other/qqp", seed, "scans/trees")] = [everywhere, unknown]
        warnings[step("other/qqp", seed, "model")] = [typo]
    record = first(real.ablations)
    passed_on = replace(record.results, warnings=(f"The scan warns: {everywhere}", typo))
    found = masked(real, {"other/qqp": [replace(record, results=passed_on)]})
    found = replace(found, warnings=warnings, comparisons={"trees": {}}, finetunings={})
    assert caveats_of(found) == [everywhere, f"trees in other: {unknown}", f"qqp: {typo}"]


def test_examples_that_were_cut_make_one_warning(real):
    found = trained(real, {f"{m}/{t}": [90.0] for m in ("a", "b") for t in ("qqp", "mnli")})
    cut = {"a/qqp": 5, "b/qqp": 5, "a/mnli": 7, "b/mnli": 9}

    def with_cuts(at, record):
        sizes = {"truncated": Sizes(cut[at.shared_name], 1), "examples": Sizes(80, 20)}
        return replace(record, results=replace(record.results, **sizes))

    records = {at: with_cuts(at, record) for at, record in found.finetunings.items()}
    assert caveats_of(replace(found, finetunings=records))[-1] == (
        "Long examples were cut to 16 pieces: 6 of 100 in qqp and up to 10 of 100 in mnli."
    )


def test_a_scan_s_doubt_tempers_the_answers_that_rest_on_it(real):
    sure = replace(masked(real, {"base/toy": [curves(real, 70)]}), doubted=frozenset())
    doubted = replace(sure, doubted=frozenset([real.reads["trees"][0].signature]))
    for found, expected in ((sure, []), (doubted, ["trees", "change", "task_heads"])):
        assert [own.topic for own in answers_of(found) if "in doubt" in own.text] == expected


def test_the_terminal_opens_with_the_answers(released, cli, monkeypatch, blank_figures):
    study, folder = released
    monkeypatch.chdir(folder.parent)
    lines = cli("study", "study.toml", "--out", "study").out.splitlines()
    answers = study.to_dict()["answers"]
    assert lines[:4] == [f"{own['question']} {own['short']}" for own in answers]
    assert len(lines) <= 35 and "study/report.html" in lines[-1]
    whole = "\n".join(map(str, text.terminal_items(study._found, everything=True)))
    assert all(own["text"] in whole for own in answers)


def test_a_big_study_fits_on_a_terminal_s_screen(real, capsys):
    terminal.answer({}, text.terminal_items(big(real), everything=False), as_json=False)
    lines = capsys.readouterr().out.splitlines()
    assert sum(len(textwrap.wrap(line, 100)) or 1 for line in lines) <= 32  # three more close it
    table = evidence.for_a_screen(answers_of(big(real))).text_rows()
    assert ["Task: accuracy", "50.00 to 90.00", "50.00", "+0.00 to +40.00"] in table


def test_the_report_works_alone_in_an_empty_folder(released, tmp_path, browser):
    study, folder = released
    alone = Path(shutil.copy(folder / "report.html", tmp_path))
    with watched_page(browser, alone.as_uri()) as page:
        answers = study.to_dict()["answers"]
        for element, own in zip(page.locator(".answer").all(), answers, strict=True):
            assert own["text"] in element.inner_text()
        page.set_viewport_size({"width": 390, "height": 800})
        for element, own in zip(page.locator(".short").all(), answers, strict=True):
            assert element.inner_text() == f"{own['question']} {own['short']}"
        for element in page.locator(".short, .caveat").all():
            box = element.bounding_box()
            assert box["y"] + box["height"] <= 800
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

        links = page.eval_on_selector_all("[href]", "all => all.map(a => a.getAttribute('href'))")
        for link in (link for link in links if not link.startswith("data:")):
            assert link.startswith("#") and page.locator(link).count() == 1
        contents = page.locator("nav a").all()
        assert [own.inner_text() for own in contents] == page.locator(
            "section h2"
        ).all_inner_texts()
        for entry in contents:
            entry.click()
            heading = page.locator("section:target h2")
            assert heading.inner_text() == entry.inner_text()
            assert 0 <= heading.bounding_box()["y"] < 800
