"""`syntaxlens data`."""

import os
from pathlib import Path
from typing import Annotated

from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument, flag
from syntaxlens.corpora.catalogue import CORPORA, DEFAULT_FOLDER

_NAMES = "The corpora to download. Default: list them, and download nothing."


def data(
    names: Annotated[list[str] | None, argument("[NAME]...", _NAMES)] = None,
    out: Annotated[Path, flag("The folder to download into.", metavar="DIR")] = DEFAULT_FOLDER,
    as_json: options.Json = False,
) -> None:
    """List the open corpora with credit and licence, or download some.

    Each file comes from GitHub at a fixed commit, and its hash is checked. A corpus appears only
    when it is whole, and a broken download goes on where it stopped. A file that is already there
    is never replaced. To use a mirror, set SYNTAXLENS_DATA_URL to its address.

    Example: syntaxlens data masc blimp
    """
    from syntaxlens.jobs.data.report import download_lines, listing_lines
    from syntaxlens.jobs.data.result import corpus_to_dict

    out = Path(os.path.expanduser(out))  # noqa: PTH111 (Path's raises on ~nobody)
    if not names:
        listed = [corpus_to_dict(corpus, out / corpus.folder) for corpus in CORPORA]
        terminal.answer({"corpora": listed}, listing_lines(), as_json)
        return

    from syntaxlens.jobs.data.work import corpora_named, download

    with terminal.progress_bar() as progress:
        done = download(corpora_named(names), out, progress)
    found = {"corpora": [item.to_dict() for item in done]}
    terminal.answer(found, download_lines(done, out), as_json)
