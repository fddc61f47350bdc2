import csv
import io
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from language_models import plain_scores, random_model, saved, tokenizer
from scipy import stats

import syntaxlens as sl
from syntaxlens.jobs.ablate import result as ablations
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.models.language.model import LanguageModel
from syntaxlens.reading import language

pytestmark = pytest.mark.filterwarnings("ignore:.*no better than chance")

STORED = Path(__file__).parents[1] / "fixtures/judging-v1"
ROWS = [
    {"paradigm": paradigm, "good": f"{word} is", "bad": f"{word} am"}
    for paradigm, words in (("few", "it he"), ("many", "she one all no so we"))
    for word in words.split()
]


@pytest.fixture(scope="module")
def causal(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("causal"), "gpt2", n_positions=20)


@pytest.mark.parametrize(
    "name",
    [
        "pairs.bert-tiny",
        pytest.param("pairs.gpt2", marks=pytest.mark.slow),
        pytest.param("pairs-masked.gpt2", marks=pytest.mark.slow),
        pytest.param("pairs-gradient.gpt2", marks=pytest.mark.slow),
    ],
)
def test_the_reference_figures(shared, name):
    reference = json.loads((shared / f"reference/{name}.blimp.json").read_text())
    model, limit = reference["model"], reference["limit"]
    files = [shared / f"data/pairs/blimp/{name}.jsonl" for name in reference["paradigms"]]
    judged = sl.judge(model, *files, limit=limit, heads=reference["masked"])
    for name, wanted in reference["paradigms"].items():
        assert judged.paradigms[name]["accuracy"] == wanted["accuracy"]
        assert judged.paradigms[name]["margin"] == pytest.approx(wanted["margin"], abs=0.002)
        own = judged.to_dataframe().query("paradigm == @name")[["good_log_prob", "bad_log_prob"]]
        assert own.to_numpy()[:3] == pytest.approx(np.array(wanted["first_pairs"]), abs=0.002)
        if effects := wanted.get("estimated_change_of_margin"):
            found = sl.ablate(model, "pairs", data=files, limit=limit, each_head=True, exact=0)
            estimated = found.to_dict()["estimated_change_of_margin"]
            assert np.array(estimated) == pytest.approx(np.array(effects), abs=0.001)


def test_every_paradigm_weighs_the_same(causal):
    folder, model = causal
    scores = [
        [plain_scores(model, tokenizer(), row[k]).sum().item() for k in ("good", "bad")]
        for row in ROWS
    ]
    margins = -np.diff(scores).ravel()
    assert 0 < (margins > 0).sum() < len(ROWS)
    found = sl.judge(folder, ROWS).to_dict()
    assert found["margin"] == pytest.approx((margins[:2].mean() + margins[2:].mean()) / 2, abs=1e-3)
    shares = (margins[:2] > 0).mean(), (margins[2:] > 0).mean()
    assert found["accuracy"] == pytest.approx(50 * sum(shares), abs=1e-3)
    failed = [pair["margin"] for pair in found["failures"]]
    assert failed == pytest.approx(sorted(margins[margins < 0]), abs=1e-3)
    assert "scoring:causal|start:[CLS]|end:none" in found["signature"]
    for loaded in (sl.load_model(folder), sl.load_model(model, tokenizer())):
        assert sl.judge(loaded, ROWS).margin == pytest.approx(found["margin"], abs=1e-3)


def test_a_killed_run_goes_on_and_writes_its_report(causal, tmp_path, monkeypatch):
    folder, out = causal[0], tmp_path / "out"
    rows = [*ROWS, {"paradigm": "<b>\x1b", "phenomenon": "p", "good": "=<i>", "bad": "a"}]
    monkeypatch.setattr(language, "SHARD_PIECES", 30)
    whole, log_probs, shards = sl.judge(folder, rows), LanguageModel.log_probs, []

    def watched(self, items, edits=None, advance=None):
        if advance:
            shards.append(items)
            if len(shards) == 3:
                raise KeyboardInterrupt
        return log_probs(self, items, edits, advance)

    monkeypatch.setattr(LanguageModel, "log_probs", watched)
    with pytest.raises(KeyboardInterrupt):
        sl.judge(folder, rows, out=out)
    with pytest.raises(sl.SyntaxlensError, match="has not ended"):
        sl.compare(out, out)
    sorted((out / "parts").iterdir())[0].write_bytes(b"torn")
    with pytest.warns(sl.SyntaxlensWarning, match="done again"):
        assert sl.judge(folder, rows, out=out).to_dict() == whole.to_dict()
    assert [shards.count(shard) for shard in shards[:3]] == [2, 1, 2]
    assert not (out / "parts").exists()
    assert (out / "figures/by-paradigm.png").stat().st_size
    assert "\x1b" not in (out / "figures/by-paradigm.svg").read_text()
    assert "8 pairs with no phenomenon" in (out / "report.html").read_text()
    assert "<i>" not in (out / "report.html").read_text()
    assert ",'=<i>," in (out / "tables/pairs.csv").read_text()
    for changed in ({"heads": "0.1"}, {"limit": 1}):
        with pytest.raises(sl.SyntaxlensError, match="--overwrite"):
            sl.judge(folder, rows, out=out, **changed)


def test_what_the_model_cannot_read_is_counted(causal):
    pairs = [("a\xa0b", "b a"), ("a" * 30, "b"), ("A ☃", "a ☂"), ("\u200b", "a")]
    with pytest.warns(sl.SyntaxlensWarning) as said:
        found = sl.judge(causal[0], pairs).to_dict()
    assert "more than 20 pieces (first: table 1, record 2)" in str(said[0].message)
    assert list(found["data"]["skipped"].values()) == [1, 1]
    assert (found["pairs"], found["data"]["unknown"], found["data"]["tied"]) == (2, 1, 1)
    assert found["data"]["odd"] == 1
    assert found["failures"][-1]["margin"] == 0
    assert "may be untrained" in found["caveats"][-1]


def test_models_that_cannot_judge_get_one_line(cli, causal, tmp_path):
    random_model("bert").bert.save_pretrained(tmp_path)
    tokenizer().save_pretrained(tmp_path)
    assert "no trained language-model head" in cli("judge", tmp_path).error
    assert "no language-model head" in cli("judge", "google-t5/t5-small").error
    assert "no head 3.0" in cli("judge", causal[0], "--heads", "3.0").error
    assert "for masked models" in cli("judge", causal[0], "--pll", "piece").error
    assert "--heads" in cli("judge", causal[0], "--mask", "mean").error
    with pytest.raises(sl.SyntaxlensError, match="no language-model head"):
        sl.judge(sl.load_model(causal[1].transformer, tokenizer()))


@pytest.mark.usefixtures("blank_figure_files")
def test_compare_pairs_the_same_pairs(cli, causal, tmp_path):
    base, masked = tmp_path / "base", tmp_path / "masked"
    before, after = (
        sl.judge(causal[0], ROWS[2:], heads=heads, out=out).to_dataframe()["margin"]
        for out, heads in ((base, None), (masked, "0.1,1.1"))
    )
    found = cli(
        "compare", base, masked, "--steps", "0,9", "--out", tmp_path / "both", "--json"
    ).json
    change = found["runs"][0]["paradigms"]["many"]["margin_change"]
    wanted = stats.ttest_rel(after, before).confidence_interval()
    assert (change["low"], change["high"]) == pytest.approx(wanted)
    assert "through training" in (tmp_path / "both/report.html").read_text()
    seeds = sl.compare(base, base, masked, names=["a", "b", "b"]).to_dataframe()
    assert seeds["change"][1] == pytest.approx((after - before).mean() / 2)
    with pytest.raises(sl.SyntaxlensError, match="same pairs"):
        sl.compare(base, sl.judge(causal[0], ROWS))
    assert "one kind" in cli("compare", base, STORED.with_name("v1") / "run").error


def test_a_words_surprisal_is_that_of_its_pieces_and_the_space_before():
    model = random_model("gpt2", vocab_size=50_257)
    words = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    pieces = ["<|endoftext|>", "O", "t", "ters", "Ġ", "Ġswim", ",", "Ġâĺ", "ĥ"]
    ids = torch.tensor(words.convert_tokens_to_ids(pieces))
    log_probs = model(ids[None]).logits[0].log_softmax(-1)[range(8), ids[1:]]
    rows = [{"word": -1.5, "text": "Otters  swim, ☃"}]
    with pytest.warns(sl.SyntaxlensWarning, match="unusual space"):
        found = sl.surprisal(sl.load_model(model, words), rows)
    table = list(csv.DictReader(io.StringIO(found.to_csv())))
    assert [(row["word"], row["surprisal_word"], row["pieces"]) for row in table] == [
        ("-1.5", "Otters", "3"),
        ("-1.5", "swim,", "3"),
        ("-1.5", "☃", "2"),
    ]
    bits = [-part.sum().item() / math.log(2) for part in log_probs.split([3, 3, 2])]
    assert [row["surprisal"] for row in found.rows] == pytest.approx(bits, abs=1e-3)


def test_surprisal_hands_the_cells_on_as_parse_does(causal):
    rows = [{"Word": " -007", "kind": "+wh", "note": "=SUM(A1)", "text": " a - b"}]
    found = sl.surprisal(causal[0], rows)
    with pytest.warns(sl.SyntaxlensWarning, match="before 3 cells"):
        header, _, dash, _ = csv.reader(io.StringIO(found.to_csv()))
    assert header[:6] == [*rows[0], "position", "surprisal_word"]
    assert dash[:6] == [" -007", "+wh", "'=SUM(A1)", " a - b", "2", "-"]


def test_masking_hides_no_untrained_head(causal):
    assert "may be untrained" in sl.judge(causal[0], ROWS, heads="0.1").to_dict()["caveats"][-1]


def test_the_surprisal_of_pairs_adds_up_to_their_scores(cli, causal, tmp_path):
    path = tmp_path / "pairs.json"
    path.write_text(json.dumps([*ROWS[:2], {**ROWS[0], "good": "a" * 30}]))
    outcome = cli("surprisal", causal[0], path)
    assert "1 sentence skipped" in outcome.err
    assert "a space belongs to the word after it" in outcome.err
    rows = [row for row in csv.DictReader(io.StringIO(outcome.out)) if row["pair"] == "2"]
    margin = sum(float(row["log_prob"]) * (1 if row["version"] == "good" else -1) for row in rows)
    assert margin == pytest.approx(sl.judge(causal[0], ROWS[1:2]).margin, abs=1e-3)


def test_stored_folders_still_open(cli, tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    printed = json.loads((folder / "printed.json").read_text())
    compared = cli("compare", folder, folder, "--json").json
    assert compared["base"]["overall"]["margin"] == pytest.approx(printed["judge"], abs=1e-4)
    for stored in (ablations.PAIRS, ablations.EFFECTS, ablations.EDGES):
        metrics = report_of(stored.finished(folder)).metrics()
        assert metrics == pytest.approx(printed[stored.kind.format])
