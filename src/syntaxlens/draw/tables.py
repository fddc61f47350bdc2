"""One table type, and the formats that it is written in."""

import csv
import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from syntaxlens.draw import escaping
from syntaxlens.errors import counted
from syntaxlens.trees import TreebankInfo

Cell = str | int | float | None

MISSING = "–"

_LONGEST_UNBROKEN = 20  # letters in a first column, which stays in view and must leave room


@dataclass(frozen=True)
class Provenance:
    """Where a table's figures come from, which a file must say once it has left its report.

    data: a sentence on what was scored. caveats: what must be read with the figures.
    """

    data: str = ""
    caveats: Sequence[str] = ()
    signatures: Sequence[str] = ()


def treebank_size(treebank: TreebankInfo, sentences: int) -> str:
    return f"{treebank.name}, {counted(sentences, 'sentence')}"


@dataclass(frozen=True)
class Table:
    """Rows of text and numbers. None and NaN stand for a missing figure.

    decimals: how many a float shows, except in CSV, which keeps four.
    source: for Markdown and LaTeX. A page and the terminal say it once, above all their tables.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    decimals: int = 2
    source: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"each row of {self.title!r} needs {len(self.header)} cells")

    def text_rows(self) -> list[list[str]]:
        """The cells as a person reads them; this is what the terminal prints."""
        return [[self._shown(cell) for cell in row] for row in self.rows]

    def to_csv(self) -> str:
        stream = io.StringIO()
        lines = ([_csv_cell(cell) for cell in row] for row in (self.header, *self.rows))
        csv.writer(stream, lineterminator="\n").writerows(lines)
        return stream.getvalue()

    def to_markdown(self) -> str:
        header, *rows = self._escaped(escaping.markdown)
        rule = [":--" if left else "--:" for left in self._left_aligned()]
        body = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        parts = (f"**{escaping.markdown(self.title)}**", body, escaping.markdown(self._full_note()))
        return "\n\n".join(filter(None, parts)) + "\n"

    def to_latex(self) -> str:
        header, *rows = (" & ".join(row) + r" \\" for row in self._escaped(escaping.latex))
        columns = "".join("l" if left else "r" for left in self._left_aligned())
        caption = ". ".join(filter(None, (self.title, self._full_note())))
        # The spaces that set a row under the one above would be lost.
        rows = [re.sub(r"^  (?=[^\s&])", r"\\quad ", row) for row in rows]
        lines = [
            rf"% {escaping.LATEX_FONTS} \usepackage{{booktabs,graphicx}}",
            *(f"% {escaping.visible(signature)}" for signature in self.source.signatures),
            r"\begin{table}",
            r"\centering",
            r"\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\caption{{{escaping.latex(caption)}}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def to_html(self) -> str:
        aligns = [' class="text"' if left else "" for left in self._left_aligned()]
        header, *rows = self._escaped(escaping.xml)

        def line(tag: str, row: list[str]) -> str:
            cells = zip(aligns, row, strict=True)
            return f"<tr>{''.join(f'<{tag}{align}>{cell}</{tag}>' for align, cell in cells)}</tr>"

        title = escaping.xml(self.title)
        note = f'<p class="note">{escaping.xml(self.note)}</p>' if self.note else ""
        is_long = any(len(row[0]) > _LONGEST_UNBROKEN for row in self.text_rows())
        look = "table long-names" if is_long else "table"
        return (
            f'<div class="{look}"><h3>{title}</h3>'
            f'<div class="scroll" tabindex="0"><table aria-label="{title}">'
            f"<thead>{line('th', header)}</thead>"
            f"<tbody>{''.join(line('td', row) for row in rows)}</tbody></table></div>{note}</div>"
        )

    def to_dataframe(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.rows, columns=self.header)

    def _full_note(self) -> str:
        return " ".join(filter(None, (self.note, self.source.data, *self.source.caveats)))

    def _shown(self, cell: Cell) -> str:
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return MISSING
        if isinstance(cell, str):
            return cell
        if isinstance(cell, int):
            return f"{cell:,}"
        return f"{cell:z.{self.decimals}f}"

    def _escaped(self, escape: Callable[[str], str]) -> list[list[str]]:
        return [[escape(cell) for cell in row] for row in (self.header, *self.text_rows())]

    def _left_aligned(self) -> list[bool]:
        """Names go left; figures go right, also where they come as text: `39.47 (7.9)`."""
        rows, columns = self.text_rows(), range(len(self.header))
        named = [all(row[at][:1].isalpha() for row in rows if row[at]) for at in columns]
        return [True, *named[1:]]


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return escaping.spreadsheet(cell)
    if isinstance(cell, float):
        return None if math.isnan(cell) else round(float(cell), 4)
    return cell


def table_files(tables: Mapping[str, Table]) -> dict[str, bytes | str]:
    """By name, each table as CSV, Markdown and LaTeX."""
    files: dict[str, bytes | str] = {}
    for name, table in tables.items():
        texts = {"csv": table.to_csv(), "md": table.to_markdown(), "tex": table.to_latex()}
        files |= {f"tables/{name}.{suffix}": text for suffix, text in texts.items()}
    return files
