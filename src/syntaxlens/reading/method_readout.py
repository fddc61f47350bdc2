"""From the options that `scan` and `parse` share to a readout."""

from dataclasses import asdict, replace
from typing import Any

from syntaxlens.methods.custom import Function, custom_method, custom_name
from syntaxlens.methods.table import Entry
from syntaxlens.models.source import Source
from syntaxlens.reading.readout import MethodReadout, Readout, framing_of
from syntaxlens.reading.settings import make_settings
from syntaxlens.trees import Kind


def method_readout(
    source: Source,
    kind: Kind,
    method: str | Function | None,
    options: dict[str, Any],
    combine: bool = False,
) -> Readout:
    """options: fields of `Settings`, where None asks for the default."""
    options = {name: value for name, value in options.items() if value is not None}
    options.setdefault("view", source.view)

    own = None
    if callable(method):
        own = custom_method(method, kind)
        settings = make_settings(kind, custom_name(method, kind), entry=Entry(kind, ""), **options)
    else:
        settings = make_settings(kind, method, **options)
    settings = replace(settings, **asdict(source.framing(framing_of(settings), options)))
    return MethodReadout.of(source, settings, own, combine)
