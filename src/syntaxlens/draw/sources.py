"""Where a table's figures come from, which a file must say once it has left its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Provenance:
    """data: a sentence on what was scored. caveats: what must be read with the figures."""

    data: str = ""
    caveats: Sequence[str] = ()
    signatures: Sequence[str] = ()


def treebank_size(scored: Mapping[str, Any]) -> str:
    """scored: a scan, a comparison or an ablation's ranking, as JSON."""
    count = scored["sentences"]
    return f"{scored['treebank']['name']}, {count:,} sentence{'s' * (count != 1)}"


def scan_source(summary: Mapping[str, Any]) -> Provenance:
    caveats = [summary["treebank"]["caveat"]] if summary["treebank"]["caveat"] else []
    if summary["model"]["random_weights"]:
        caveats.append("The model's weights are random: this run is a control.")
    if summary["skipped"]:
        causes = summary["skipped_by_cause"].items()
        counts = ", ".join(
            f"{count:,} {cause.replace('_', ' ')}" for cause, count in causes if count
        )
        caveats.append(f"Sentences left out of every score, the baselines included: {counts}.")
    return Provenance(f"Treebank: {treebank_size(summary)}.", caveats, [summary["signature"]])
