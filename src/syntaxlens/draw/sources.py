"""Where a table's figures come from, which a file must say once it has left its report."""

from collections.abc import Mapping
from typing import Any


def old_size(scored: Mapping[str, Any]) -> str:
    """scored: a scan, a comparison or an ablation's ranking, as JSON."""
    count = scored["sentences"]
    return f"{scored['treebank']['name']}, {count:,} sentence{'s' * (count != 1)}"
