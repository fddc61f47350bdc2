"""A causal model's relations, each in the direction that it can see."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
import transformers
from families import letter_tokenizer, random_network

import syntaxlens as sl
from syntaxlens.errors import IN_DOUBT
from syntaxlens.jobs.ablate.ranking import Ranking
from syntaxlens.jobs.ablate.report import report_of
from syntaxlens.jobs.ablate.report.base import ranking_caveat
from syntaxlens.jobs.scan.report.overview import side_by_side
from syntaxlens.jobs.scan.report.tables import scan_tables, shown_tables


def attention_of(words, *heads):
    """heads: for each word, the one that it attends to."""
    return sl.Attention([[np.eye(len(words))[list(head)] for head in heads]], words)


@pytest.fixture
def gold(tmp_path):
    """Twenty subjects before their verb, and five after it."""
    sentences = {
        "Old/2/amod dogs/4/nsubj often/4/advmod chase/0/root cats/4/obj": 20,
        "Says/0/root she/1/nsubj": 5,
    }
    lines = []
    for sentence, times in sentences.items():
        tokens = (token.split("/") for token in sentence.split())
        rows = [f"{n}\t{w}\t_\tX\t_\t_\t{up}\t{r}\t_\t_" for n, (w, up, r) in enumerate(tokens, 1)]
        lines += [*rows, ""] * times
    (tmp_path / "gold.conllu").write_text("\n".join(lines) + "\n")
    return sl.read_treebank(tmp_path / "gold.conllu")


def matrices(first_word_sees=0):
    """Head 0 looks at the previous word, and head 1 from the verb to its subject."""
    long = ["Old", "dogs", "often", "chase", "cats"]
    return [
        attention_of(long, [first_word_sees, 0, 1, 2, 3], [0, 0, 0, 1, 0]),
        attention_of(["Says", "she"], [0, 0], [0, 0]),
    ]


def test_a_worked_example(gold):
    scan = sl.scan(matrices(), gold, method="argmax")
    found = scan.to_dict()
    # As released: only the five subjects after their verb can attend to it.
    assert found["verdict"]["labels"]["nsubj"]["score"]["value"] == 20
    assert found["verdict"]["labels"]["nsubj"]["outcome"] == "loses"

    relations = found["causal"]["relations"]
    subjects = relations["nsubj"]
    assert (subjects["read_from"], subjects["visible"], subjects["offset"]) == ("governor", 80, 2)
    # "Says" points to "she" for want of an earlier word, and gets no credit for it.
    assert subjects["best"] == {"layer": 0, "head": 1, "recall": 80}
    assert subjects["baselines"] == {"offset": 80, "first": 0, "earlier": round(80 / 3, 3)}
    assert (subjects["held_out"]["score"]["value"], subjects["held_out"]["outcome"]) == (80, "ties")
    assert (relations["obj"]["read_from"], relations["obj"]["best"]["head"]) == ("dependent", 0)
    assert relations["amod"]["baselines"]["first"] == 100
    assert "beats every baseline on 0 of 4 frequent relations" in found["causal"]["verdict"]["text"]
    edges = 4 * 20 + 5
    uuas = [round(100 * (right * 20 + 5) / edges, 3) for right in (3, 2)]
    assert [result["uuas"] for result in found["causal"]["results"]] == uuas
    assert found["causal"]["baselines"]["chain"] == found["baselines"]["chain"]["uuas"]

    reverse = sl.scan(matrices(), gold, method="argmax", reverse=True)
    assert reverse.to_dict()["causal"] == found["causal"]
    assert scan.to_flat_dict()["syntax/causal/relation_recall.nsubj"] == 80
    shown, written = shown_tables(scan._summary), scan_tables(scan._summary)
    assert written.keys() - shown.keys() == {"held-out", "relations"}
    assert ["nsubj", "governor", 80] in [row[:3] for row in shown["causal-held-out"].rows]


def test_only_pointers_of_a_causal_model_get_the_key(gold):
    assert "causal" not in sl.scan(matrices(first_word_sees=1), gold, method="argmax").to_dict()
    assert "causal" not in sl.scan(matrices(), gold, method="arcs").to_dict()


def test_what_keeps_the_one_direction_says_so(gold):
    arcs, scan = sl.scan_many(matrices(), gold, [{"method": "arcs"}, {"method": "argmax"}])
    found = scan.to_dict()
    with pytest.warns(sl.SyntaxlensWarning, match="misses every governor") as said:
        assert scan.verdict == found["verdict"]["text"]
    assert "later word" in eval(str(said[0].message).rpartition(" is ")[2])
    for name, table in scan_tables(scan._summary).items():
        assert ("misses every governor" in table.note) != name.startswith("causal-")
    both = side_by_side([arcs._summary, scan._summary])
    assert [round(row[1], 3) for row in both.rows[1:]] == [
        own["verdict"]["score"]["value"] for own in (found["causal"], found)
    ]
    assert "misses every governor" in both.note


def test_a_comparison_of_causal_models_says_what_both_miss(gold):
    def doubts(attention):
        scan = sl.scan(attention, gold, method="argmax")
        return " ".join(sl.compare(scan, scan).to_dict()["doubts"])

    assert re.search("misses every governor .* scan with --reverse", doubts(matrices()))
    assert "misses" not in doubts(matrices(first_word_sees=1))


@pytest.mark.parametrize(
    ("reverse", "score", "doubt"),
    [
        (False, "nsubj", "80% of the nsubj edges; rank by a scan with --method argmax --reverse"),
        (True, "obj", "100% of the obj edges; rank by a scan with --method argmax and no --rev"),
        (False, None, "every governor on a word's right; .* --method arcs"),
        (False, "obj", None),
        (True, "nsubj", None),
    ],
)
def test_a_ranking_by_edges_that_the_model_cannot_see_is_doubted(gold, reverse, score, doubt):
    run = sl.scan(matrices(), gold, method="argmax", reverse=reverse)._run
    if doubt is None:
        assert ranking_caveat(Ranking.of(run, False, score).by) == ""
        return
    with pytest.warns(sl.SyntaxlensWarning, match=doubt):
        ranking = Ranking.of(run, False, score, one_way=True)
    assert re.search(doubt, ranking_caveat(ranking.by))
    assert ranking.by.is_blind


@pytest.mark.parametrize(
    ("reverse", "score", "recalls"), [(False, "nsubj", [0, 80]), (True, "obj", [100, 0])]
)
def test_a_relation_ranks_the_heads_as_the_model_can_see_it(gold, reverse, score, recalls):
    run = sl.scan(matrices(), gold, method="argmax", reverse=reverse)._run
    ranking = Ranking.of(run, False, score)
    assert ranking.scores.tolist() == [pytest.approx(recalls)]
    assert not ranking.by.is_blind


@pytest.mark.filterwarnings("ignore::syntaxlens.SyntaxlensWarning")
@pytest.mark.parametrize("how", [{"each_head": True, "exact": 1}, {"k": 1}])
def test_a_folder_that_was_ranked_one_way_stays_and_is_in_doubt(
    gold, how, tmp_path, monkeypatch, blank_figures, blank_figure_files
):
    config = random_network("gpt2", initializer_range=1.0).config
    network = transformers.AutoModelForCausalLM.from_config(config)
    model = sl.load_model(network, letter_tokenizer())
    # Only a subject after its verb can part the heads in the one direction.
    first, *others = gold.sentences
    inverted = replace(first, governors=(-1, 0, 0, 0, 0), relations=("root", *["nsubj"] * 4))
    scan = sl.scan(model, replace(gold, sentences=(inverted, *others)), method="argmax")
    pairs = [{"good": f"a {letter}", "bad": f"a {letter} z q x"} for letter in "bcdefghijklm"]
    given = {"data": pairs, "ranking": scan, "score": "nsubj", "random": 1, "out": tmp_path / "out"}
    with monkeypatch.context() as patch:
        patch.setattr("syntaxlens.jobs.ablate.api.begun_one_way", lambda _: True)
        begun = sl.ablate(model, "pairs", **given, **how)
    again = sl.ablate(model, "pairs", **given, **how)
    assert again.to_dict() == begun.to_dict()
    assert IN_DOUBT in str(again) and report_of(again._record).answer().endswith(IN_DOUBT)
    assert "--method argmax --reverse" in " ".join(again.to_dict()["caveats"])
    anew = sl.ablate(model, "pairs", **given, **how, overwrite=True)
    assert IN_DOUBT not in str(anew) and "misses" not in " ".join(anew.to_dict()["caveats"])


@pytest.mark.filterwarnings("ignore:.*star or a chain")
def test_the_commands_in_the_warning_of_parse_run(cli, conllu_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random_network("gpt2").save_pretrained("my model")
    letter_tokenizer().save_pretrained("my model")
    (tmp_path / "TREEBANK.conllu").write_text(conllu_file.read_text() * 5)
    for kind in ([], ["--dependencies"]):
        parse = "parse", "my model", "--text", "Cats sleep.", *kind
        said = cli(*parse).err
        assert "on the view rollout" in said
        first, flags = re.search(r"`syntaxlens (.*?)`.*? (--[^;\n]*)", said).groups()
        if kind:
            assert cli(*shlex.split(first)).status == 0
        else:
            best = cli(*shlex.split(first), "--limit", 5, "--json").json["best"]
            flags = flags.replace("LAYER.HEAD", f"{best['layer']}.{best['head']}")
        outcome = cli(*parse, *flags.split())
        assert (outcome.status, outcome.err) == (0, "")
    assert (
        "causal" in cli("scan", "my model", "TREEBANK.conllu", "--method", "argmax", "--json").json
    )
