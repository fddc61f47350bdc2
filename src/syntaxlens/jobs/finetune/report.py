"""What a fine-tuning scores, in words and as a table."""

from syntaxlens.draw.tables import Cell, Table
from syntaxlens.errors import as_sentence, counted
from syntaxlens.jobs.finetune.result import Finetuned
from syntaxlens.scoring.task_metrics import beats_guessing, main_metric

ADVICE = "try more examples or --epochs, or another --learning-rate"


def answer(record: Finetuned) -> str:
    found, metric = record.results, main_metric(len(record.settings.classes))
    score, baseline, examples = found.metrics[metric], found.baseline[metric], found.examples.dev
    if metric == "accuracy":
        figures = f"its accuracy is {score:.2f}%, and the majority class gets {baseline:.2f}%"
    else:
        figures = f"its Spearman's correlation is {score:z.2f} of 100, and one fixed answer gets 0"
    figures = f"on {counted(examples, 'dev example')}, {figures}."
    if beats_guessing(metric, score, baseline, examples):
        return f"The model does clearly better than guessing: {figures}"
    how = "not clearly do better" if score > baseline else "no better"
    return f"The model does {how} than guessing: {figures} {as_sentence(ADVICE)}"


def caveats(record: Finetuned) -> list[str]:
    found, cut = record.results, record.results.truncated
    said = found.data.caveats() if found.data else []
    if cut.train or cut.dev:
        examples = f"{cut.train:,} training and {cut.dev:,} dev examples"
        said.append(f"{examples} were cut to {record.settings.max_length} pieces.")
    return said


def scores_table(record: Finetuned) -> Table:
    found, sizes = record.results, record.results.examples
    title = f"{record.settings.task}: {sizes.train:,} training and {sizes.dev:,} dev examples"
    rows: list[list[Cell]] = [["fine-tuned", *found.metrics.values()]]
    rows.append(["majority baseline", *found.baseline.values()])
    notes = found.data.sentences() if found.data else []
    return Table(title, ["", *found.metrics], rows, "\n".join(notes))
