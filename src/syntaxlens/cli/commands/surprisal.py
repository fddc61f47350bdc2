"""syntaxlens surprisal"""

from typing import Annotated

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument, flag
from syntaxlens.cli.task_options import PairFlags, Pll, SkipBad

_STIMULI = "Tables with a `sentence` column, text with a sentence a line, or what `judge` takes."
_LIMIT = "Take the first N rows of each file, or pairs of each paradigm."


def surprisal(
    *,
    model: options.Model,
    stimuli: Annotated[list[str], argument("STIMULI...", _STIMULI)],
    column: Annotated[str | None, flag("The column of the sentences.", metavar="NAME")] = None,
    columns: PairFlags,
    pll: Pll = "word",
    limit: Annotated[int | None, flag(_LIMIT)] = None,
    encoding: options.Encoding = None,
    skip_bad: SkipBad = False,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Print each word's surprisal in bits as CSV, with your table's own columns.

    A word is what stands between spaces, and a space belongs to the word after it.

    Example: syntaxlens surprisal gpt2 stimuli.csv > words.csv
    """
    from syntaxlens.jobs.surprisal.api import CONVENTION

    with terminal.progress_bar() as progress:
        found = sl.surprisal(
            model, *stimuli, column=column, pll=pll, limit=limit, encoding=encoding,
            skip_bad=skip_bad, device=device, progress=progress, **vars(columns),
        )  # fmt: skip
    if json:
        terminal.answer(found.to_dict(), [], json)
        return
    terminal.write(found.to_csv())
    terminal.note(f"{CONVENTION} Lower means more expected.")
    terminal.note(f"Signature: {found.signature}")
