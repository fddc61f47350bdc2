from dataclasses import replace

import pytest

from syntaxlens.scoring.labelled import calibration_error, labelled_counts
from syntaxlens.trees import Bracket, Confidence, Sentence

TOKENS = Sentence("1", ("the", "cat", ",", "sat", "down"), (True, True, False, True, True))
TAGS = ("DET", "NOUN", "PUNCT", "VERB", "ADV")


def phrases(*brackets, **fields):
    return replace(TOKENS, brackets=tuple(Bracket(*item) for item in brackets), **fields)


def edges(governors, relations, **fields):
    return replace(TOKENS, governors=governors, relations=tuple(relations.split()), **fields)


def figures(gold, predicted, **options):
    return labelled_counts([gold], [predicted], **options).scores()[0].to_dict()


GOLD_PHRASES = phrases((0, 5, "S"), (0, 2, "NP"), (3, 5, "VP"), (4, 5, "ADVP"))
GOLD_EDGES = edges((1, 3, 3, -1, 3), "det nsubj:pass punct root advmod", tags=TAGS)


def test_labelled_brackets_in_a_worked_example():
    # The comma inside NP does no harm, the second VP is one too many, and PRT is not ADVP.
    brackets = (0, 5, "S"), (0, 3, "NP"), (2, 3, "PRN"), (3, 5, "VP"), (3, 5, "VP"), (4, 5, "PRT")
    expected = {"labelled_f1": 66.667, "labelled_precision": 60, "labelled_recall": 75}
    assert figures(GOLD_PHRASES, phrases(*brackets)) == expected


def test_labelled_edges_in_a_worked_example():
    tags = ("DET", "NOUN", "SYM", "VERB", "ADP")
    predicted = edges((1, 3, 1, -1, 3), "det nsubj punct root compound", tags=tags)
    official = {"uas": 80, "las": 60}
    expected = {"las": 66.667, "conll18": official, "tagging_accuracy": 75}
    assert figures(GOLD_EDGES, predicted) == expected
    assert figures(GOLD_EDGES, predicted, subtypes=True) == expected | {"las": 33.333}


def test_the_calibration_error_in_worked_examples():
    sure = Confidence((1.0, 0.92, 0.96, 0.55, 0.15), (0.9, 0.75, 0.75, 0.55, 0.15))
    tree = edges((1, 3, 1, -1, 3), "det nsubj:outer punct root advmod", confidence=sure)
    # The top bin states 2.88 where 2 are right; two more right edges state 0.55 and 0.15.
    assert calibration_error([GOLD_EDGES], [tree], False) == pytest.approx(2.18 / 5)
    assert calibration_error([GOLD_EDGES], [tree], True) == pytest.approx(2.9 / 5)
    sure = Confidence((0.95, 0.25, 0.85, 0.85), (0.95, 0.25, 0.65, 0.65))
    tree = phrases((0, 5, "S"), (0, 3, "NP"), (3, 5, "VP"), (3, 5, "VP"), confidence=sure)
    assert calibration_error([GOLD_PHRASES], [tree], False) == pytest.approx(0.6 / 4)
    assert calibration_error([GOLD_PHRASES], [tree], True) == pytest.approx(0.6 / 4)


def test_what_gold_or_the_parser_leaves_open_is_no_error():
    size = len(GOLD_EDGES.tokens)
    relations = tuple(f"{name.partition(':')[0]}:sub" for name in GOLD_EDGES.relations)
    gold = replace(GOLD_EDGES, relations=relations, tags=("NOUN", *["_"] * (size - 1)))
    plain = tuple(name.removesuffix(":sub") for name in relations)
    sure = Confidence((1.0,) * size, (1.0,) * size)
    tree = replace(gold, relations=plain, tags=("NOUN",) * size, confidence=sure)
    assert calibration_error([gold], [tree], True) == 0
    assert labelled_counts([gold], [tree]).ratio("tagging_accuracy").values == [100]
