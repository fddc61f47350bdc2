"""Figures are rounded once: in a result's `to_dict()`, or by the format that shows them.

Rounded for JSON and then formatted, 24/57 would become 42.105 and then 42.10, where 42.11 is right.
"""

from collections.abc import Mapping
from typing import Any

DIGITS = 3


def for_json(data: object, digits: int = DIGITS) -> Any:
    """A figure, or dicts and lists with figures in them, at the precision that JSON gives."""
    if isinstance(data, float):
        return round(float(data), digits) + 0.0  # adding zero turns -0.0 into 0.0
    if isinstance(data, Mapping):
        return {key: for_json(value, digits) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [for_json(value, digits) for value in data]
    return data
