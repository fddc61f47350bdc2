"""`syntaxlens parse`."""

import json
import select
import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag
from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.table import METHODS
from syntaxlens.trees import Sentence

_METHODS = f"{', '.join(METHODS)}. One of each kind gives both trees."
_VIEW = "rollout (default), layers, or heads (default with --heads)."
_FORMAT = "Default: text at a terminal, else brackets or conllu."
Format = Literal["text", "brackets", "conllu", "json", "svg", "latex"]

# One picture holds them all, so they cannot be streamed.
MOST_IN_SVG = 200


def parse(
    *,
    model: options.Model,
    file: options.TextFile = None,
    text: options.Text = None,
    tokenized: options.Tokenized = False,
    dependencies: Annotated[bool, flag("Build dependency trees.", "--dependencies")] = False,
    methods: Annotated[list[str] | None, flag(_METHODS, "--method")] = None,
    view: Annotated[str | None, flag(_VIEW)] = None,
    recipe: options.Recipe = None,
    heads: Annotated[list[str] | None, flag("Add these heads' scores: 7.9,9.3.")] = None,
    layer: Annotated[int | None, flag("Counted from 0. Default: the last.")] = None,
    seen: options.InputFlags,
    files: options.TreebankFlags,
    precision: options.Precision = "fp32",
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    ray: options.Ray = None,
    form: Annotated[Format | None, flag(_FORMAT, "--format")] = None,
    as_json: options.Json = False,
    **method_options: object,
) -> None:
    """Build a tree for each sentence of a text or a treebank.

    With no method, view, heads or layer it uses the model's recipe, or else the rollout.

    Example: syntaxlens parse bert-base-uncased --text "The keys to the cabinet are here."
    """
    from syntaxlens.corpora.text.inputs import sentences_of

    given = options.text_or_file(text, file, optional=model.lower().endswith(".npz"))
    sentences = None if given is None else sentences_of(given, tokenized, **files.options)
    loaded = sl.load_model(model, device=device, precision=precision)

    from syntaxlens.jobs.parse.work import Parser

    chosen = {"view": view, "heads": heads, "layer": layer, **method_options}
    edges = dependencies or (form == "conllu" and not methods and not recipe)
    parser = Parser.of(loaded, methods, edges, recipe, chosen | vars(seen))
    spans = [readout.form == "spans" for readout in parser.readouts]
    if (form == "brackets" and not any(spans)) or (form == "conllu" and all(spans)):
        fitting = "brackets" if any(spans) else "conllu"
        raise SyntaxlensError(f"these trees cannot be written as {form}; use --format {fitting}")
    if as_json:
        form = "json"
    elif form is None:
        drawn = sys.stdout.isatty() or len(spans) > 1
        form = "text" if drawn else "brackets" if any(spans) else "conllu"

    idle = _pipe_is_idle if given == Path("-") else lambda: False
    trees = parser.parse(sentences, batch_size=batch_size, ray=ray, idle=idle)
    for index, piece in enumerate(_written(trees, form, parser.description)):
        if not (index or view or heads or recipe):
            terminal.note(f"Using {parser.description}.")
        terminal.write(piece)


def _pipe_is_idle() -> bool:
    try:
        return not select.select([sys.stdin], [], [], 0.05)[0]
    except (OSError, ValueError):  # where a pipe cannot be asked, as on Windows
        return True


def _written(trees: Iterator[Sentence], form: Format, description: str) -> Iterator[str]:
    from syntaxlens.jobs.parse.result import Tree, Trees

    first = list(islice(trees, MOST_IN_SVG + 1 if form == "svg" else 1))
    if not first:
        raise SyntaxlensError("nothing to parse: the input is empty")
    if form == "svg":
        if len(first) > MOST_IN_SVG:
            raise SyntaxlensError(f"an SVG holds at most {MOST_IN_SVG} sentences; give fewer")
        yield Trees(first, description).to_svg() + "\n"
        return
    for index, tree in enumerate(map(Tree, chain(first, trees))):
        if form == "json":
            opening = f'{{"description": {json.dumps(description)}, "trees": [\n'
            yield (",\n" if index else opening) + json.dumps(tree.to_dict())
        elif form == "conllu":
            yield tree.to_conllu()
        elif form == "text":
            yield f"{tree}\n\n"
        else:
            yield (tree.to_brackets() if form == "brackets" else tree.to_latex()) + "\n"
    if form == "json":
        yield "\n]}\n"
