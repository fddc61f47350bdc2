"""Fine-tuned models' scores beside the majority baseline."""

import statistics
from collections.abc import Mapping, Sequence

from syntaxlens.draw.tables import Cell, Table
from syntaxlens.jobs.finetune.result import Finetuned, FinetuneResults


def scores_table(record: Finetuned) -> Table:
    found, sizes = record.results, record.results.examples
    return Table(
        f"{record.settings.task}: {sizes.train:,} training and {sizes.dev:,} dev examples",
        ["", *found.metrics],
        [["fine-tuned", *found.metrics.values()], ["majority baseline", *found.baseline.values()]],
    )


def seeds_table(models: Mapping[str, Sequence[FinetuneResults]]) -> Table:
    """One row for each model and metric, over the model's seeds."""
    rows: list[list[Cell]] = []
    for name, seeds in models.items():
        for metric, baseline in seeds[0].baseline.items():
            scores = [seed.metrics[metric] for seed in seeds]
            spread = statistics.stdev(scores) if len(seeds) > 1 else None
            sizes = seeds[0].examples.train, seeds[0].examples.dev, len(seeds)
            rows.append([name, metric, statistics.mean(scores), spread, baseline, *sizes])
    header = ["Model", "Metric", "Score", "Spread", "Majority", "Train", "Dev", "Seeds"]
    return Table("Dev scores", header, rows, "Spread: the standard deviation over seeds.")
