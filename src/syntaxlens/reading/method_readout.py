"""From the options that `scan` and `parse` share to a readout."""

from dataclasses import replace
from typing import Any

from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.custom import Function, custom_method, custom_name
from syntaxlens.methods.table import Entry
from syntaxlens.models.saved import Saved
from syntaxlens.models.source import Source
from syntaxlens.reading.readout import MethodReadout, Readout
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
    if isinstance(source, Saved) and (options.get("prefix") or "special_tokens" in options):
        raise SyntaxlensError("what matrices saw cannot be changed; leave out those options")

    own = None
    if callable(method):
        own = custom_method(method, kind)
        settings = make_settings(kind, custom_name(method, kind), entry=Entry(kind, ""), **options)
    else:
        settings = make_settings(kind, method, **options)
    if isinstance(source, Saved):
        # Matrices do not tell what their model saw, so the signature must not claim to.
        punctuation = options.get("punctuation", "as-saved")
        settings = replace(settings, punctuation=punctuation, special_tokens=None)
    return MethodReadout.of(source, settings, own, combine)
