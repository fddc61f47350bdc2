"""The files of a comparison, an ablation or a study: one report, its tables and its figures."""

from collections.abc import Mapping
from pathlib import Path

from syntaxlens.draw.page import REPORT, Page, Picture
from syntaxlens.draw.style import save_figure, with_footer
from syntaxlens.draw.tables import Table, save_table
from syntaxlens.store.files import write_atomic
from syntaxlens.store.jobs import OUTPUTS, remove


def save_outputs(folder: Path, page: Page, tables: Mapping[str, Table]) -> None:
    remove(folder, OUTPUTS)
    for part in ("tables", "figures"):
        (folder / part).mkdir()
    for name, table in tables.items():
        save_table(table, folder / "tables", name)
    html = page.to_html()  # before the figures get their footers
    for section in page.sections:
        for item in section.items:
            if isinstance(item, Picture):
                save_figure(with_footer(item.figure, item.caveat), folder / "figures", item.name)
    write_atomic(folder / REPORT, html)
