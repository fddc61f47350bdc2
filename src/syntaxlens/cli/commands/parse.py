"""`syntaxlens parse`."""

import json
import select
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag
from syntaxlens.errors import SyntaxlensError
from syntaxlens.methods.table import METHODS
from syntaxlens.trees import Sentence

if TYPE_CHECKING:
    from syntaxlens.corpora.text.stimuli import Stimuli
    from syntaxlens.jobs.parse.work import Parser

_METHODS = f"{', '.join(METHODS)}. One of each kind gives both trees."
_VIEW = "rollout (default), layers, or heads (default with --heads)."
_LAYER = "Counted from 0. Default: the last. It also picks one of an --each-layer recipe."
_FORMAT = "Default: text at a terminal, else brackets or conllu; csv with --column."
_LABELS = "Labels, tags and confidences, by the model's shipped parser or by --recipe."
_COLUMN = "FILE is a table (CSV, TSV, JSON, .xlsx) with the text in this column."
_ROWS = "What a row of --format csv stands for. Default: words."
_LEAST_SURE = "Sort a parser's trees by their confidence."
Format = Literal["text", "brackets", "conllu", "json", "csv", "svg", "latex"]

# One picture holds them all, so they cannot be streamed.
MOST_IN_SVG = 200


def parse(
    *,
    model: options.Model,
    file: options.TextFile = None,
    text: options.Text = None,
    tokenized: options.Tokenized = False,
    column: Annotated[str | None, flag(_COLUMN, metavar="NAME")] = None,
    dependencies: Annotated[bool, flag("Build dependency trees.", "--dependencies")] = False,
    labels: Annotated[bool, flag(_LABELS, "--labels")] = False,
    methods: Annotated[list[str] | None, flag(_METHODS, "--method")] = None,
    view: Annotated[str | None, flag(_VIEW)] = None,
    signal: options.Signal = None,
    recipe: options.Recipe = None,
    heads: Annotated[list[str] | None, flag("Add these heads' scores: 7.9,9.3.")] = None,
    layer: Annotated[int | None, flag(_LAYER)] = None,
    seen: options.InputFlags,
    files: options.TreebankFlags,
    precision: options.Precision = "fp32",
    device: options.Device = None,
    batch_size: options.BatchSize = None,
    ray: options.Ray = None,
    form: Annotated[Format | None, flag(_FORMAT, "--format")] = None,
    rows: Annotated[Literal["words", "phrases"] | None, flag(_ROWS)] = None,
    sort: Annotated[bool, flag(_LEAST_SURE, "--least-sure-first")] = False,
    as_json: options.Json = False,
    **method_options: object,
) -> None:
    """Build a tree for each sentence of a text or a treebank.

    With no method, view, heads or layer it uses the model's recipe, or else the rollout.
    A CoNLL-U file needs no trees, and keeps all that is not predicted.

    Example: syntaxlens parse bert-base-uncased --text "The keys to the cabinet are here."
    """
    given = options.text_or_file(text, file, optional=model.lower().endswith(".npz"))
    sentences, stimuli = _input(given, tokenized, column, files)
    loaded = sl.load_model(model, device=device, precision=precision)

    from syntaxlens.jobs.parse.result import NEEDS_A_PARSER, least_sure_first
    from syntaxlens.jobs.parse.table import check_rows, csv_pieces
    from syntaxlens.jobs.parse.work import Parser

    chosen = {"view": view, "heads": heads, "layer": layer, "signal": signal, **method_options}
    edges = dependencies or (form == "conllu" and not methods and not recipe)
    parser = Parser.of(loaded, methods, edges, recipe, chosen | vars(seen), labels)
    form = _format("json" if as_json else form, bool(stimuli or rows), parser)
    if rows and form != "csv":
        raise SyntaxlensError(f"--rows is for a table, not for {form}; use --format csv")
    check_rows(rows or "words", any(readout.form == "spans" for readout in parser.readouts))
    if sort and not parser.readouts[0].labelled:
        raise SyntaxlensError(f"{NEEDS_A_PARSER} to sort by; add --labels")

    idle = _pipe_is_idle if given == Path("-") and not (stimuli or sort) else lambda: False
    trees = parser.parse(sentences, batch_size=batch_size, ray=ray, idle=idle)
    trees = _not_empty(iter(least_sure_first(trees)) if sort else trees)
    if not (view or heads or recipe):
        terminal.note(f"Using {parser.description}.")
    if form == "csv":
        pieces = csv_pieces(trees, stimuli, rows or "words")
    else:
        pieces = _written(trees, form, parser.description)
    for piece in pieces:
        terminal.write(piece)


def _input(
    given: str | Path | None, tokenized: bool, column: str | None, files: options.TreebankFlags
) -> "tuple[Iterable[Sentence] | None, Stimuli | None]":
    from syntaxlens.corpora.text.inputs import refuse_treebank_options, sentences_of
    from syntaxlens.corpora.text.stimuli import read_stimuli

    if column is not None or given is None:
        refuse_treebank_options(files.options)
    if column is None:
        return None if given is None else sentences_of(given, tokenized, **files.options), None
    if not isinstance(given, Path):
        raise SyntaxlensError("--column names a column of a table; give the table's file")
    stimuli = read_stimuli(given, column, files.encoding, files.skip_bad)
    return stimuli.sentences(tokenized), stimuli


def _format(asked: Format | None, as_table: bool, parser: "Parser") -> Format:
    spans = [readout.form == "spans" for readout in parser.readouts]
    fitting: Format = "brackets" if any(spans) else "conllu"
    if (asked == "brackets" and not any(spans)) or (asked == "conllu" and all(spans)):
        raise SyntaxlensError(f"these trees cannot be written as {asked}; use --format {fitting}")
    if asked or as_table:
        return asked or "csv"
    return "text" if sys.stdout.isatty() or len(spans) > 1 else fitting


def _pipe_is_idle() -> bool:
    try:
        return not select.select([sys.stdin], [], [], 0.05)[0]
    except (OSError, ValueError):  # where a pipe cannot be asked, as on Windows
        return True


def _not_empty(trees: Iterator[Sentence]) -> Iterator[Sentence]:
    first = next(trees, None)
    if first is None:
        raise SyntaxlensError("nothing to parse: the input is empty")
    return chain([first], trees)


def _written(trees: Iterator[Sentence], form: Format, description: str) -> Iterator[str]:
    from syntaxlens.corpora.treebanks.writing import to_conllu
    from syntaxlens.jobs.parse.result import Tree, Trees, warn_of_enhanced_graphs

    if form == "svg":
        first = list(islice(trees, MOST_IN_SVG + 1))
        if len(first) > MOST_IN_SVG:
            raise SyntaxlensError(f"an SVG holds at most {MOST_IN_SVG} sentences; give fewer")
        yield Trees(first, description).to_svg() + "\n"
    elif form == "json":
        for index, tree in enumerate(map(Tree, trees)):
            opening = f'{{"description": {json.dumps(description)}, "trees": [\n'
            yield (",\n" if index else opening) + json.dumps(tree.to_dict())
        yield "\n]}\n"
    elif form == "conllu":
        warned = False
        for sentence in (item for item in trees if item.tokens):
            warned = warned or warn_of_enhanced_graphs([sentence])
            yield to_conllu(sentence) + "\n"
    elif form == "text":
        yield from (f"{tree}\n\n" for tree in map(Tree, trees))
    else:
        for tree in map(Tree, trees):
            yield (tree.to_brackets() if form == "brackets" else tree.to_latex()) + "\n"
