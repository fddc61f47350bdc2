"""A random sample of a treebank, in each place where a treebank is read."""

from collections import Counter

import pytest

import syntaxlens as sl
from syntaxlens.corpora.treebanks.reader import BUILT_IN
from syntaxlens.corpora.treebanks.sampling import sampled
from syntaxlens.jobs.study.file import read_study

NOUNS = ["ants", "bees", "cats", "dogs", "eels", "foxes", "goats", "hens", "mice", "owls"]
SHORT = "(INTJ (UH Yes) (. .))"


def tree(noun):
    return f"(S (NP (JJ old) (NNS {noun})) (VP (VBP sleep) (ADVP (RB well))) (. .))"


def nouns(treebank):
    return [item.tokens[1] for item in treebank.sentences]


@pytest.fixture
def gold(tmp_path):
    """The sentences at 0 to 9 can be scored, and the one at 10 cannot."""
    path = tmp_path / "gold.mrg"
    path.write_text("\n".join([*map(tree, NOUNS), SHORT]))
    return path


@pytest.mark.parametrize(("seed", "indices"), [(0, [3, 4, 7, 9]), (7, [3, 4, 7, 8])])
def test_a_seed_always_draws_the_same_sentences(gold, seed, indices):
    # From the shell: for i in $(seq 0 9); do echo $(printf 0:$i | sha256sum) $i; done | sort
    sample = sl.read_treebank(gold, sample=4, sample_seed=seed)
    assert nouns(sample) == [NOUNS[index] for index in indices]
    assert sample.name == f"gold.mrg (sample of 4, seed {seed})"
    assert sample.digest != sl.read_treebank(gold).digest


def test_each_sentence_that_can_be_scored_is_as_likely(gold):
    whole = sl.read_treebank(gold)
    drawn = Counter(noun for seed in range(1000) for noun in nouns(sampled(whole, 3, seed)))
    assert set(drawn) == set(NOUNS)
    assert all(250 < count < 350 for count in drawn.values())


def test_a_sample_of_all_is_the_treebank(gold):
    whole = sl.read_treebank(gold)
    assert sl.read_treebank(gold, sample=10) == whole
    with pytest.warns(sl.SyntaxlensWarning, match="only 10 sentences .* not 11"):
        assert sl.read_treebank(gold, sample=11) == whole


@pytest.mark.parametrize(
    "options",
    [{"sample": 0}, {"sample": 0.5}, {"sample": True}, {"sample_seed": 1}],
    ids=str,
)
def test_a_bad_sample_is_refused(options):
    with pytest.raises(sl.SyntaxlensError, match="sample"):
        sl.read_treebank(**options)


def test_a_limit_takes_the_first_of_the_sample(gold, cli):
    found = cli("inspect", gold, "--sample", 4, "--sample-seed", 7, "--limit", 2, "--json").json
    wanted = nouns(sl.read_treebank(gold, sample=4, sample_seed=7))[:2]
    assert [item["tokens"][1] for item in found["examples"]] == wanted


def test_the_built_in_treebanks_sample_keeps_its_caveat():
    sample = sl.read_treebank(sample=5)
    assert len(sample) == 5 and "model-labelled" in sample.caveat


@pytest.mark.parametrize("predicted", ["sample", "whole", "whole but the short"])
def test_predictions_may_be_for_the_sample_or_the_whole(gold, cli, tmp_path, predicted):
    drawn = nouns(sl.read_treebank(gold, sample=4))
    wrong = "(S (JJ old) (NP (NNS {}) (VBP sleep)) (RB well) (. .))"
    lines = [tree(noun) if noun in drawn else wrong.format(noun) for noun in NOUNS]
    lines = {"sample": map(tree, drawn), "whole": [*lines, SHORT]}.get(predicted, lines)
    (tmp_path / "predicted.mrg").write_text("\n".join(lines))
    found = cli("score", gold, tmp_path / "predicted.mrg", "--sample", 4, "--json").json
    assert (found["sentences"], found["sentence_f1"]) == (4, 100)


def test_predictions_for_neither_the_sample_nor_the_whole_say_so(gold, cli, tmp_path):
    (tmp_path / "most.mrg").write_text("\n".join(map(tree, NOUNS[:9])))
    outcome = cli("score", gold, tmp_path / "most.mrg", "--sample", 4)
    assert outcome.status == 2
    assert "most.mrg has 9 trees and the whole treebank has 11" in outcome.err


def test_a_scan_of_a_sample_is_a_scan_of_those_sentences(gold, tiny_name, tiny, cli, tmp_path):
    drawn = nouns(sl.read_treebank(gold, sample=4))
    (tmp_path / "drawn.mrg").write_text("\n".join(map(tree, drawn)))
    found, plain = (
        cli("scan", tiny_name, gold, "--sample", 4, "--json").json,
        sl.scan(tiny, tmp_path / "drawn.mrg"),
    )
    assert found["signature"] == plain.signature and found["results"] == plain.to_dict()["results"]
    parsed = cli("parse", tiny_name, gold, "--sample", 4, "--method", "split", "--json").json
    assert [item["tokens"][1] for item in parsed["trees"]] == drawn


def test_fit_and_ablate_take_a_sample(tiny_name, cli, conllu_file, tmp_path):
    fitted = cli("fit", tiny_name, BUILT_IN, "--sample", 12, "--out", tmp_path / "r.json", "--json")
    assert "(sample of 12, seed 0)" in fitted.out
    cut = cli("ablate", tiny_name, "edges", "--data", conllu_file, "--sample", 1, "--json")
    assert "(sample of 1, seed 0)" in cut.json["signature"]


def test_a_study_passes_a_sample_to_the_reader(tmp_path):
    keys = 'treebank = "gold"\nsample = 4\nsample_seed = 7\nconventions = {escapes = "keep"}\n'
    text = f'version = 1\nmodels = ["m"]\n[recipes.r]\n{keys}[edges.e]\n{keys}'
    (tmp_path / "study.toml").write_text(f'{text}[scans.s]\n{keys}recipe = "r"')
    study = read_study(tmp_path / "study.toml")
    wanted = {"sample": 4, "sample_seed": 7, "conventions": {"escapes": "keep"}}
    assert study.scans["s"].reading == study.recipes["r"].reading == wanted
    assert study.edges["e"].reading == wanted


@pytest.mark.parametrize("option", ["--sample=1", "--convention=escapes=keep"])
@pytest.mark.parametrize(
    "command",
    [
        "parse m --text Hello",
        "parse m text.txt",
        "parse m text.txt --column sentence",
        "fit m text.txt --strategy label-free --out r.json",
        "attention m text.txt --out a.npz",
        "ablate m pairs",
    ],
)
def test_what_is_no_treebank_refuses_the_option(cli, tmp_path, monkeypatch, command, option):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("The cat sat.\n")
    error = cli(*command.split(), option).error
    assert option.partition("=")[0] in error and "treebank" in error
