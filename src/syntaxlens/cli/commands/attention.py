"""`syntaxlens attention`."""

from pathlib import Path
from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import flag
from syntaxlens.errors import SyntaxlensError, counted, warn

_OUT = ".pdf, .png or .svg for a heat map, .npz for all the matrices."
_PUNCTUATION = "drop: unseen by the model; context: seen; keep: also among --words."


def attention(
    *,
    model: options.Model,
    out: Annotated[Path, flag(_OUT, metavar="FILE")],
    file: options.TextFile = None,
    text: options.Text = None,
    tokenized: options.Tokenized = False,
    view: Annotated[str, flag("heads, layers or rollout.")] = "heads",
    heads: Annotated[list[str] | None, flag("The head to draw, or the heads to roll out.")] = None,
    layer: Annotated[int | None, flag("The layer to draw. Default: the last.")] = None,
    words: Annotated[bool, flag("Pool the pieces into words.", "--words")] = False,
    punctuation: Annotated[str, flag(_PUNCTUATION)] = "context",
    special_tokens: Annotated[bool, flag("Whether the model sees [CLS] and the like.")] = True,
    prefix: options.Prefix = None,
    source_language: options.SourceLanguage = None,
    files: options.TreebankFlags,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw a sentence's attention, or save the matrices of many for scan and parse.

    Example: syntaxlens attention bert-base-uncased --text "Cats sleep." --heads 7.9 --out map.pdf
    """
    from syntaxlens.corpora.text.inputs import sentences_of
    from syntaxlens.draw.attention import PICTURES
    from syntaxlens.reading.settings import read_heads
    from syntaxlens.store.files import refuse_own_input

    drawing = out.suffix.lower() in PICTURES
    if not drawing and out.suffix.lower() != ".npz":
        raise SyntaxlensError("name a file that ends in .pdf, .png, .svg or .npz", out)
    refuse_own_input(out, [model, file or model])
    if out.exists() and not overwrite:
        raise SyntaxlensError("this file exists; choose another --out, or add --overwrite", out)
    given = sentences_of(options.text_or_file(text, file), tokenized, **files.options)
    every = list(given)
    sentences = [sentence for sentence in every if any(sentence.is_word)]
    if sentences and len(sentences) < len(every):
        warn(f"skipped {counted(len(every) - len(sentences), 'sentence')} without words")
    if not sentences or (drawing and len(sentences) > 1):
        raise SyntaxlensError(f"the text has {len(sentences)} sentences with words; give one")
    drawn = read_heads(heads) if drawing and view == "heads" else ()
    if len(drawn) > 1 or (layer is not None and (drawn or not drawing)):
        advice = "an .npz file holds them all"
        raise SyntaxlensError(f"a picture shows one head or one --layer; {advice}")

    from syntaxlens.jobs.attention.api import attention_of_all
    from syntaxlens.jobs.attention.report import matrices_lines, picture_lines
    from syntaxlens.models.source import Framing

    framing = Framing(punctuation, special_tokens, prefix or "", source_language)
    loaded = sl.load_model(model, device=device)
    found = attention_of_all(loaded, sentences, view, None if drawn else heads, framing)
    if words:
        found = [item.to_words(punctuation=punctuation == "keep") for item in found]
    if drawing:
        head = drawn[0] if drawn else None
        found[0].save_picture(out, *(head or (layer, None)))
        lines = picture_lines(out, found[0], words, head, layer)
    else:
        found[0].save(out, *found[1:])
        lines = matrices_lines(out, found, words)
    terminal.answer(None, lines, as_json=False)
