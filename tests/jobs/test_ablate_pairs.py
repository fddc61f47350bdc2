"""`ablate` on pairs and on edges, each head's effect, and studies that hold them."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import task_data
import torch
import transformers
from language_models import HEADS, LAYERS, at_heads, gated, plain_scores, saved, tokenizer
from scipy import stats

import syntaxlens as sl
from syntaxlens.jobs.ablate.edges import matches_of
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.result import EFFECTS
from syntaxlens.models.edits import Editing, edited
from syntaxlens.scoring.bootstrap import Interval
from syntaxlens.scoring.pairs import Strata

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*no better than chance"),
    pytest.mark.usefixtures("blank_figure_files"),
]

WORDS = tokenizer()
PAIRS = [
    (f"{word} is", f"{word} am")
    for word in ["it", "he", "she", "one", "all", "no", "so", "we", "i", "you"]
]


@pytest.fixture(scope="module")
def causal(tmp_path_factory):
    """A folder, its model, a scan of it, and that scan's NP recall by head."""
    folder, model = saved(tmp_path_factory.mktemp("causal"), "gpt2")
    scan = sl.scan(folder, limit=12)
    recall = np.reshape([own["label_recall"]["NP"] for own in scan.results], (LAYERS, HEADS))
    return folder, model, scan, recall


def margins(model, gates, pairs=PAIRS):
    with gated(model, gates):
        scores = [[plain_scores(model, WORDS, text).sum() for text in pair] for pair in pairs]
    return torch.stack([good - bad for good, bad in scores])


def without(heads):
    gates = torch.ones(LAYERS, HEADS)
    for head in heads:
        gates[tuple(map(int, head.split("."))) if isinstance(head, str) else head] = 0
    return gates


@pytest.mark.parametrize("over", ["layer", "model"])
def test_each_point_is_the_model_without_those_heads(causal, over):
    folder, model, scan, recall = causal
    found = sl.ablate(
        folder, "pairs", data=PAIRS, ranking=scan, score="NP", over=over, k=2, random=1
    )
    (point,) = found.to_dict()["points"]
    ranked = sorted(np.ndindex(LAYERS, HEADS), key=lambda head: -recall[head])
    lists = (
        [[h for h in ranked if h[0] == at] for at in range(LAYERS)] if over == "layer" else [ranked]
    )
    with torch.no_grad():
        top = margins(model, without(head for own in lists for head in own[:2])).numpy()
        bottom = margins(model, without(head for own in lists for head in own[-2:])).numpy()
    wanted = {"accuracy": 100 * (top > 0).mean(), "margin": top.mean()}
    assert point["top"] == pytest.approx(wanted, abs=1e-3)
    change = point["margin_top_minus_bottom"]
    bounds = stats.ttest_rel(top, bottom).confidence_interval()
    assert (change["low"], change["high"]) == pytest.approx(bounds, abs=1e-3)
    assert "NP recall" in found._repr_html_()


def test_named_heads_by_the_mean_are_as_in_judge(causal):
    chosen = {"heads": "1.2,0.0", "mask": "mean"}
    named = sl.ablate(causal[0], "pairs", data=PAIRS, random=1, **chosen).to_dict()["named"]
    margin = named["metrics"]["margin"]
    assert margin == pytest.approx(sl.judge(causal[0], PAIRS, **chosen).margin, abs=1e-3)
    assert margin != pytest.approx(sl.judge(causal[0], PAIRS, heads="1.2,0.0").margin, abs=1e-2)


def test_one_half_chooses_the_heads_and_the_other_measures_them(causal, tmp_path):
    folder, model, scan, recall = causal
    chosen = {"data": PAIRS, "ranking": scan, "score": "NP", "each_head": True, "exact": 2}
    ablation = sl.ablate(folder, "pairs", out=tmp_path, **chosen)
    found, gates = ablation.to_dict(), torch.ones(LAYERS, HEADS, requires_grad=True)
    held_out, unmasked = Strata(["a"] * len(PAIRS)).halves(0), margins(model, gates)
    whole, first = (
        -torch.autograd.grad(part.mean(), gates, retain_graph=True)[0].numpy()
        for part in (unmasked, unmasked[~held_out])
    )
    assert np.array(found["estimated_change_of_margin"]) == pytest.approx(whole, abs=1e-3)
    related = stats.spearmanr(recall.ravel(), -whole.ravel())[0]
    assert found["rank_correlation"] == pytest.approx(related, abs=1e-3)
    checks = found["checks"]
    for name, order in (("used", first), ("syntactic", -recall)):
        heads = sorted(sorted(np.ndindex(LAYERS, HEADS), key=lambda head: order[head])[:2])
        assert checks[name]["heads"] == [f"{layer}.{head}" for layer, head in heads]
    for own in (checks["used"], checks["syntactic"], checks["each"][0]):
        changes = (margins(model, without(own["heads"])) - unmasked).detach()[held_out]
        bounds = stats.ttest_1samp(changes, 0).confidence_interval()
        assert (own["change"]["low"], own["change"]["high"]) == pytest.approx(bounds, abs=1e-3)
    assert report_of(EFFECTS.finished(tmp_path)).data() == {
        k: v for k, v in found.items() if k != "finding"
    }

    def verdict(syntactic, minus_random, minus_used, random=(-0.1, 0.1)):
        record, own = ablation._record, ablation._record.results.checks
        around = [Interval(x, x - 0.5, x + 0.5) for x in (syntactic, minus_random, minus_used)]
        own = replace(own, syntactic=replace(own.syntactic, change=around[0]), random=random)
        own = replace(own, minus_random=around[1], syntactic_minus_used=around[2])
        return report_of(replace(record, results=replace(record.results, checks=own))).verdict()

    assert verdict(-1, -1, 0) == "used"
    assert verdict(-1, -1, 1) == "used, but others more"
    assert verdict(0, 0, 1) == verdict(1, 1, 1) == "not the most used"
    assert verdict(0, 0, 0) == verdict(-1, 0, 0) == verdict(-1, -1, 0, (-2, 2)) == "unclear"


@pytest.mark.parametrize("mask", ["zero", "mean"])
def test_each_heads_effect_on_a_tasks_loss(tmp_path, mask):
    folder, rows = task_data.random_model(tmp_path, labels=("pos", "neg")), task_data.toy_rows(12)
    chosen = {"data": {"dev": rows}, "each_head": True, "exact": 1, "random": 1, "mask": mask}
    found = sl.ablate(folder, "custom", **chosen).to_dict()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    words, seen = transformers.AutoTokenizer.from_pretrained(folder), [[] for _ in range(LAYERS)]

    def losses():
        gold = [torch.tensor([int(row["label"] == "neg")]) for row in rows]
        inputs = [words(row["text"], return_tensors="pt") for row in rows]
        return torch.stack([model(**x, labels=y).loss for x, y in zip(inputs, gold, strict=True)])

    with at_heads(model, lambda layer, outputs: seen[layer].append(outputs[0]) or outputs):
        unmasked = losses().detach()
    means = torch.stack([torch.cat(own).mean(0) for own in seen]).detach() * (mask == "mean")
    gates = torch.ones(LAYERS, HEADS, requires_grad=True)
    with gated(model, gates, means):
        wanted = -torch.autograd.grad(losses().mean(), gates)[0].numpy()
    assert np.array(found["estimated_change_of_loss"]) == pytest.approx(wanted, abs=1e-4)
    used = found["checks"]["used"]
    with gated(model, without(used["heads"]), means), torch.no_grad():
        change = (losses() - unmasked)[Strata(["a"] * 12).halves(0)].mean().item()
    assert used["change"]["value"] == pytest.approx(change, abs=1e-4)
    assert used["estimate"] > 0


def test_effects_that_can_show_nothing_say_so(causal, tmp_path):
    def caveats(*arguments, **chosen):
        found = sl.ablate(*arguments, each_head=True, random=0, **{"exact": 0, **chosen})
        return " ".join(found.to_dict()["caveats"])

    folder, model = causal[:2]
    right = (margins(model, without([])) > 0).tolist()
    good = [pair if is_right else pair[::-1] for pair, is_right in zip(PAIRS, right, strict=True)]
    assert "can show nothing" not in caveats(folder, "pairs", data=good)
    untrained = sl.scan(sl.load_model(folder, random_weights=True), limit=1)
    wrong = [pair[::-1] for pair in good]
    found = caveats(folder, "pairs", data=wrong, ranking=untrained, score="NP", exact=1)
    assert "can show nothing" in found and "random weights" in found
    scores = sorted(own["label_recall"]["NP"] for own in untrained.results)
    tied = scores.count(scores[-1]) - 1
    assert tied and f"The scan scores {tied} more head" in found

    rows = [{"text": row["text"], "label": 50.5 + n} for n, row in enumerate(task_data.toy_rows(8))]
    rater = task_data.random_model(tmp_path, labels=("LABEL_0",))
    assert "another scale" in caveats(rater, "custom", data={"dev": rows}, target="number")


def test_a_cut_that_cannot_be_made_is_refused():
    cuts, states = torch.ones(1, 1, 3, 3, dtype=torch.bool), torch.ones(1, 2, 3, 4)
    editing = Editing(torch.ones(1, 1, 2), cuts=cuts, cut_layers=[0])
    with pytest.raises(sl.SyntaxlensError, match="cannot cut"), edited(editing):
        torch.nn.functional.scaled_dot_product_attention(states, states, states)
    with pytest.raises(sl.SyntaxlensError, match="cannot cut"), edited(editing):
        states.softmax(-1)  # a fourth key, as a sink is


def test_a_control_is_as_far_apart_and_not_linked(shared):
    matched = edges = 0
    for sentence in sl.read_treebank(shared / "data/ud/UD_English-PUD").sentences[:100]:
        matches, governors = matches_of(sentence, 0), sentence.governors
        assert len({match.control for match in matches}) == len(matches)
        for _, (a, b), (c, d) in matches:
            assert a == governors[b] or b == governors[a]
            assert (d - c, sentence.is_word[c], sentence.is_word[d]) == (b - a, True, True)
            assert c != governors[d] and d != governors[c]
        matched, edges = matched + len(matches), edges + len(sentence.word_edges())
    assert 0.8 * edges < matched < edges


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_the_loss_of_edges_is_the_librarys(cli, conllu_file, tmp_path, family):
    folder, model = saved(tmp_path / "model", family, num_hidden_layers=2)
    command = "ablate", folder, "edges", "--data", conllu_file, "--json"
    outcome = cli(*command, *(["--out", tmp_path / "out"] if family == "gpt2" else []))
    found, losses, together = outcome.json, {}, np.zeros(2)
    assert "1 sentence skipped" in outcome.err

    def loss(sentence, *cuts):
        text = " ".join(sentence.tokens)
        return (
            (plain_scores(model, WORDS, text) - plain_scores(model, WORDS, text, cuts)).sum().item()
        )

    for sentence in sl.read_treebank(conllu_file).sentences:
        if matches := matches_of(sentence, 0):
            for relation, *both in matches:
                losses.setdefault(relation, []).append([loss(sentence, edge) for edge in both])
            together += [loss(sentence, *edges) for edges in list(zip(*matches, strict=True))[1:]]
    every = np.concatenate(list(losses.values()))
    assert (found["edges"], found["unmatched"]) == (len(every), 9 - len(every))
    alone = found["alone"]
    assert (alone["gold"], alone["control"]) == pytest.approx(every.mean(0), abs=1e-3)
    for relation, own in losses.items():
        assert found["relations"][relation]["gold"] == pytest.approx(np.mean(own, 0)[0], abs=1e-3)
    assert (found["gold"], found["control"]) == pytest.approx(together / len(every), abs=1e-3)
    assert len({own["gold"] for own in (found, *found["layers"])}) == 3
    assert "related in meaning" in found["caveats"][-1]


def test_what_does_not_fit_is_refused(cli, causal, tiny, tmp_path):
    folder, scan = causal[0], causal[2]
    with pytest.raises(sl.SyntaxlensError, match=r"3 layers of 4 heads, but the ranking.*2 of 2"):
        sl.ablate(folder, "pairs", ranking=sl.scan(tiny, limit=5))
    with pytest.raises(sl.SyntaxlensError, match="unknown score 'nsubj'"):
        sl.ablate(folder, "pairs", ranking=scan, score="nsubj")
    with pytest.raises(sl.SyntaxlensError, match="every head has the same"):
        sl.ablate(folder, "pairs", ranking=sl.scan(folder, limit=2, method="closure"))
    with pytest.raises(sl.SyntaxlensError, match="the model has 12 heads"):
        sl.ablate(folder, "pairs", ranking=scan, over="model", k=12)
    with pytest.raises(sl.SyntaxlensError, match="at least 8 pairs"):
        sl.ablate(folder, "pairs", data=PAIRS[:7], each_head=True)
    with pytest.raises(sl.SyntaxlensError, match="no edges"):
        sl.ablate(folder, "edges", data=sl.read_treebank())
    with pytest.warns(sl.SyntaxlensWarning, match="the ranking is of"):
        sl.ablate(saved(tmp_path, "llama")[0], "pairs", data=PAIRS, ranking=scan, k=1, random=0)
    for arguments, cause in (
        ("edges", "--data"),
        ("edges --each-head", "--each-head does not go with edges"),
        ("pairs --each-head --k 1", "--k does not go with --each-head"),
        ("pairs --score NP", "--score needs --ranking"),
        ("pairs --label x", "--label does not go with pairs"),
    ):
        assert cause in cli("ablate", folder, *arguments.split()).error


STUDY = """version = 1
models = ["first", "second"]
[scans.trees]
limit = 5
[pairs.mine]
data = "pairs.json"
[surprisal.words]
data = "pairs.json"
"""
MASKING = """version = 1
models = ["first"]
[scans.trees]
treebank = "gold.conllu"
[pairs.mine]
data = "pairs.json"
k = [1]
random = 1
score = "nsubj"
each_head = true
exact = 1
[edges.gold]
treebank = "gold.conllu"
limit = 1
"""


@pytest.fixture
def study(tmp_path, conllu_file, blank_figures):
    """Runs a study file's text."""
    saved(tmp_path / "first", "gpt2"), saved(tmp_path / "second", "bert")
    (tmp_path / "pairs.json").write_text(json.dumps([{"good": g, "bad": b} for g, b in PAIRS]))

    def run(text, **options):
        (tmp_path / "study.toml").write_text(text)
        return sl.study(tmp_path / "study.toml", out=tmp_path / "out", **options)

    return run


def test_a_study_judges_and_compares(study, tmp_path):
    found = study(STUDY).to_dict()
    wanted = [sl.judge(tmp_path / name, PAIRS).margin for name in ("first", "second")]
    assert [own["margin"] for own in found["judgements"]] == pytest.approx(wanted, abs=1e-3)
    change = found["grammar"][0]["runs"][0]["overall"]["margin_change"]["value"]
    assert change == pytest.approx(wanted[1] - wanted[0], abs=1e-3)
    table = tmp_path / "out" / found["surprisal"][0]["table"]
    assert len(table.read_text().splitlines()) == 1 + 4 * len(PAIRS)
    table.unlink()
    changed = study(STUDY.replace("[surprisal", "limit = 9\n[surprisal"), dry_run=True)
    states = [step["state"] for step in changed.steps]
    assert states[:3] == ["done", "changed: sentences, limit", "changed: its files"]


def test_a_study_masks_and_cuts(study, tmp_path, monkeypatch):
    def as_workers_may(_address, jobs, _use_gpus):
        """Each from its pickle, the last of a wave first."""
        return [pickle.loads(pickle.dumps(job))() for job in reversed(list(jobs))]

    monkeypatch.setattr("syntaxlens.jobs.study.work.map_jobs", as_workers_may)
    curves, heads, edges = study(MASKING, ray="local").to_dict()["ablations"]
    assert curves["ranking"]["metric"] == "relation_recall.nsubj"
    assert curves["metrics"]["margin"] == pytest.approx(heads["margin"], abs=1e-3)
    alone = sl.ablate(tmp_path / "first", "edges", data=tmp_path / "gold.conllu", limit=1)
    assert edges["gold"] == pytest.approx(alone.metrics["gold"])
    assert {step["state"] for step in study(MASKING, dry_run=True).steps} == {"done"}
    with pytest.raises(sl.SyntaxlensError, match=r"in \[pairs.mine\]: over has no use"):
        study(MASKING.replace("k = [1]", 'over = "model"'))

    def states(text):
        return [step["state"] for step in study(text, dry_run=True).steps]

    original = MASKING.replace("[pairs", 'spacing = "original"\n[pairs')
    spacing = "changed: spacing"
    assert states(original) == [spacing, "done", spacing, spacing, "done"]
    gold = tmp_path / "gold.conllu"
    gold.write_text(gold.read_text().replace("root\t_\t_", "root\t_\tSpaceAfter=No", 1))
    assert states(MASKING) == ["done"] * 4 + ["changed: sentences"]


TUNING = """version = 1
models = ["first"]
[scans.trees]
limit = 5
[pairs.mine]
data = "pairs.json"
[tasks.toy]
data = "toy"
epochs = 1
limit = 16
dev_limit = 8
learning_rate = 0.01
batch_size = 4
[ablate]
k = [5]
over = "model"
mask = "mean"
random = 0
limit = 8
each_head = true
exact = 0
"""


@pytest.mark.filterwarnings("ignore:.*no better than the majority")
def test_a_study_follows_grammar_through_fine_tuning(study, tmp_path):
    task_data.toy_folder(tmp_path / "toy")
    found = study(TUNING).to_dict()
    tuned = sl.judge(tmp_path / "out/models/first/toy-seed0/model", PAIRS)
    (compared,) = found["grammar"]
    assert compared["runs"][0]["overall"]["margin"] == pytest.approx(tuned.margin, abs=1e-3)
    assert compared["base"]["overall"]["margin"] != pytest.approx(tuned.margin, abs=1e-2)
    curves, heads = found["ablations"]
    assert (curves["over"], curves["points"][0]["k"], heads["mask"]) == ("model", 5, "mean")
