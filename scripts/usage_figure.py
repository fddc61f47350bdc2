"""Draw a figure of docs/results.md from folders of `ablate MODEL pairs --each-head --ranking`.

python scripts/usage_figure.py docs/images/usage.png heads/gpt2 heads/smollm2 heads/bert
"""

import sys
from pathlib import Path

from syntaxlens.draw import style
from syntaxlens.draw.scatter import draw_heads
from syntaxlens.jobs.ablate.report.base import score_name
from syntaxlens.jobs.ablate.result import EFFECTS


def main(target, *folders):
    with style.chart("", "", width=3 * len(folders), height=3) as first:
        figure = first.figure
        first.remove()
        panels = figure.subplots(1, len(folders), squeeze=False)[0]
        for axes, folder in zip(panels, folders, strict=True):
            record = EFFECTS.finished(Path(folder))
            settings, found = record.settings, record.results
            marked = {"chosen by the gradient, on half of the pairs": found.checks.used.heads}
            marked["the scan's best"] = found.checks.syntactic.heads
            draw_heads(axes, found.scan_scores, found.whole.effects, marked)
            axes.set(title=Path(settings.model).name, xlabel=score_name(settings.ranking.metric))
        panels[0].set_ylabel("Estimated change of margin (nats)")
        style.finish(panels[0]).savefig(target, dpi=130)


if __name__ == "__main__":
    main(*sys.argv[1:])
