import pytest

# Each has 3 spans to find, so two right trees of three find 6 of 9, and nothing wrong.
GOLD = [
    f"(S (NP (DT The) (NN {noun})) (VP (VBD saw) (NP (DT a) (NN dog))) (. .))"
    for noun in ("cat", "girl", "crow")
]


@pytest.fixture
def score(cli, tmp_path):
    def with_line(line, at=1):
        (tmp_path / "gold.mrg").write_text("\n".join(GOLD))
        (tmp_path / "parsed.mrg").write_text("\n".join([*GOLD[:at], line, *GOLD[at + 1 :]]))
        return cli("score", tmp_path / "gold.mrg", tmp_path / "parsed.mrg", "--json")

    return with_line


@pytest.mark.parametrize(("line", "at"), [("(())", 0), ("()", 1), ("(ROOT ())", 2)])
def test_a_failed_parse_scores_zero(score, line, at):
    outcome = score(line, at)
    found = outcome.json
    assert (found["sentence_f1"], found["corpus_f1"], found["failed_parses"]) == (66.667, 80, 1)
    assert (
        f"1 failed parse, counted as zero; the first is of gold's gold.mrg:{at + 1}" in outcome.err
    )


def test_a_missing_tree_is_named(score):
    assert "no tree for sentence 2" in score("").error


def test_a_faulty_prediction_cannot_be_skipped(score):
    error = score("(S (NP))").error
    assert "parsed.mrg, line 2" in error
    assert "--skip-bad" not in error
