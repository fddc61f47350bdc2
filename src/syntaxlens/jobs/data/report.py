"""The list of open corpora, and what was downloaded, as lines for the terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from syntaxlens.corpora.catalogue import CORPORA, OpenCorpus
from syntaxlens.errors import counted, listed
from syntaxlens.jobs.data.result import Download

_WIDTH = 100


def listing_lines() -> Iterator[str]:
    yield f"There are {len(CORPORA)} open corpora to download, as in: syntaxlens data masc blimp"
    yield "They keep their makers' licences. Cite those that you use."
    for corpus in CORPORA:
        yield f"\n{corpus.name:<14}{corpus.contents} ({_megabytes(corpus)})"
        yield from _terms(corpus, indent=14)


def download_lines(downloads: Sequence[Download], out: Path) -> Iterator[str]:
    names = listed(item.corpus.name for item in downloads)
    subject = f"{names} are" if len(downloads) > 1 else f"{names} is"
    fetched = sum(item.fetched for item in downloads)
    done = f"Downloaded {counted(fetched, 'file')}" if fetched else "Nothing to download"
    yield f"{done}: {subject} in {out}, and every file has the right hash."
    for item in downloads:
        yield f"\n{item.folder}: {item.corpus.contents} ({_megabytes(item.corpus)})"
        yield from _terms(item.corpus, indent=2)
        yield f"  Try:     {item.example}"


def _megabytes(corpus: OpenCorpus) -> str:
    return f"{corpus.size / 1e6:.1f} MB"


def _terms(corpus: OpenCorpus, indent: int) -> Iterator[str]:
    for title, text in (("Credit:  ", corpus.credit), ("Licence: ", corpus.licence)):
        opening = " " * indent + title
        hanging = " " * len(opening)
        yield from textwrap.wrap(text, _WIDTH, initial_indent=opening, subsequent_indent=hanging)
