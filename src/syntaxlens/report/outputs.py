"""The files of a comparison, an ablation or a study: one report, its tables and its figures."""

from collections.abc import Mapping
from pathlib import Path

from syntaxlens.report.page import Page, Picture, save_page
from syntaxlens.report.style import save_figure
from syntaxlens.report.tables import Table, save_table
from syntaxlens.runs.jobs import OUTPUTS, remove


def save_outputs(folder: Path, page: Page, tables: Mapping[str, Table]) -> None:
    remove(folder, OUTPUTS)
    for part in ("tables", "figures"):
        (folder / part).mkdir()
    for name, table in tables.items():
        save_table(table, folder / "tables", name)
    for section in page.sections:
        for item in section.items:
            if isinstance(item, Picture):
                save_figure(item.figure, folder / "figures", item.name)
    save_page(page, folder)
