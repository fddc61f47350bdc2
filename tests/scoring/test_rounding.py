"""Each figure here comes out wrong if it is rounded for JSON before it is formatted."""

import numpy as np

from syntaxlens.draw.tables import Table
from syntaxlens.jobs.judge.result import Group, Scored
from syntaxlens.scoring.counts import Counts
from syntaxlens.scoring.curves import Curve
from syntaxlens.scoring.dependency import Offset
from syntaxlens.scoring.estimates import Estimates

HITS = np.arange(57) < 24  # 42.10526...%


def test_each_kind_of_result_is_rounded_once():
    counts = Counts(("uas",), HITS.reshape(-1, 1, 1).astype(int), np.ones((57, 1), int))
    (score,), curve = counts.scores(), Curve.of({0: counts.ratio()})
    pairs = Group.of([Scored("p", "", "good", "bad", float(hit), 0.5) for hit in HITS])
    offset = Offset(1, np.column_stack([np.arange(57), HITS]))
    figures = [score["uas"], Estimates.of(counts).values["uas"], curve.points[0].value]
    figures += [curve.held_out.value, pairs.accuracy, offset.percent]
    table = Table("", [""] * 6, [figures])
    assert table.text_rows() == [["42.11"] * 6]
    assert table.to_latex().count("42.11") == table.to_csv().count("42.1053") == 6

    in_json = score.to_dict()["uas"], curve.held_out.to_dict()["value"], pairs.to_dict()["accuracy"]
    assert in_json == (42.105,) * 3
