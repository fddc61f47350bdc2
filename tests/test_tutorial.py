from pathlib import Path

import nbclient
import nbformat

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.ipynb"


def test_the_tutorial_runs_and_its_results_draw_themselves(tmp_path, tiny_name):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    for cell in notebook.cells:
        cell.source = cell.source.replace("bert-base-uncased", tiny_name)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)

    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    shown = [output.data for cell in cells for output in cell.outputs if "data" in output]
    pictures = [data["image/svg+xml"] for data in shown if "image/svg+xml" in data]
    pages = [
        data["text/html"] for data in shown if "syntaxlens report" in data.get("text/html", "")
    ]
    assert (len(pictures), len(pages)) == (4, 2)
    assert not any("<script" in markup for markup in pictures + pages)
    assert {"report.html", "np-recall.pdf"} <= {path.name for path in tmp_path.iterdir()}
