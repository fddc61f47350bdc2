"""What the scripts of the results' tables share, so that they round each figure only once."""

import syntaxlens as sl
from syntaxlens.jobs.scan.findings import Summary, summarise
from syntaxlens.jobs.scan.result import run_of
from syntaxlens.scoring.bootstrap import Interval


def unrounded(scan: sl.Scan) -> Summary:
    """`to_dict` and `to_dataframe` would not do: they have rounded to three decimals."""
    return summarise(run_of(scan))


def plus_minus(score: Interval) -> str:
    return f"{score.value:.1f} ± {(score.high - score.low) / 2:.1f}"
