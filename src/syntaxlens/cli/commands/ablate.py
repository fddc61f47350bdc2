"""syntaxlens ablate"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import syntaxlens as sl
from syntaxlens.cli import options, terminal
from syntaxlens.cli.options import argument, flag
from syntaxlens.cli.summary import summary, where
from syntaxlens.cli.task_options import MaskBy, PairFlags, Pll, TaskFlags
from syntaxlens.draw.tables import Table
from syntaxlens.errors import SyntaxlensError

_K = "How many heads of each layer to mask: 1,3,6. Default: 1 to heads - 1."
_TASK = "qqp, stsb, qnli, mnli or custom; or for a language model, pairs or edges."
_SCORE = "Rank by this score of the scan, such as nsubj or NP. Default: its main one."
_OVER = "Rank the heads, and count k, within each layer or over the whole model."
_EACH_HEAD = "Estimate every head's effect, and set it against --ranking."
_EXACT = "With --each-head, mask so many of the leading heads on held-out data. Default: 5."
_LIMIT = "Score the first N dev examples, pairs of each paradigm, or sentences."
_LABELS = "The class of each of the model's outputs: not_duplicate,duplicate."
_MAX_LENGTH = "Cut examples to this many pieces. Default: as trained, or 128."
_DATA = "A task's data as for finetune; or pairs or a dependency treebank, which may be repeated."


@dataclass(frozen=True)
class DataFlags(TaskFlags):
    data: Annotated[list[Path] | None, flag(_DATA)] = None  # type: ignore[assignment]


def ablate(
    model: options.Model,
    task: Annotated[str, argument("TASK", _TASK)],
    examples: DataFlags,
    columns: PairFlags,
    trees: options.TreeFlags,
    ranking: Annotated[Path | None, flag("A scan of the base model.", metavar="RUN")] = None,
    score: Annotated[str | None, flag(_SCORE)] = None,
    without_bias: options.WithoutBias = False,
    over: Annotated[str, flag(_OVER, metavar="layer|model")] = "layer",
    mask: MaskBy = "zero",
    each_head: Annotated[bool, flag(_EACH_HEAD, "--each-head")] = False,
    exact: Annotated[int | None, flag(_EXACT)] = None,
    pll: Pll = "word",
    max_words: Annotated[int | None, flag("For edges, take no longer sentences.")] = None,
    k: Annotated[str | None, flag(_K)] = None,
    heads: Annotated[list[str] | None, flag("Mask just these heads: 7.9,9.3.")] = None,
    random: Annotated[int, flag("Random maskings to set beside each.")] = 5,
    seed: Annotated[int, flag("Fixes random maskings, halves and controls.")] = 0,
    limit: Annotated[int | None, flag(_LIMIT)] = None,
    labels: Annotated[str | None, flag(_LABELS)] = None,
    max_length: Annotated[int | None, flag(_MAX_LENGTH)] = None,
    out: Annotated[Path | None, flag("A folder for the report; a killed run goes on.")] = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    everything: options.All = False,
    json: options.Json = False,
) -> None:
    """Mask a model's most and least syntactic heads, or cut gold's edges, and see what it loses.

    A task needs a fine-tuned model. `pairs` takes minimal pairs as --data, as `judge` does, and
    `edges` a dependency treebank; both need a language model, and no fine-tuning.

    Example: syntaxlens ablate bert-mnli mnli --data glue --ranking runs/bert --k 1,3,6 --limit 300

    Example: syntaxlens ablate gpt2 pairs --data blimp --ranking runs/gpt2 --score nsubj --each-head
    """
    from syntaxlens.jobs.ablate.report import report_of

    paths = examples.data or []
    if len(paths) > 1 and task.lower() not in ("pairs", "edges"):
        raise SyntaxlensError("a task has one --data; put its tables in one folder")
    data: dict[str, Any] = vars(examples) | {"data": paths[0] if len(paths) == 1 else paths or None}
    if trees != options.TreeFlags():
        if task.lower() != "edges" or not paths:
            raise SyntaxlensError("--sample and --convention are for the treebank of edges --data")
        reading: dict[str, Any] = {"encoding": examples.encoding, "skip_bad": examples.skip_bad}
        data["data"] = sl.read_treebank(*paths, **reading, **trees.options)
    with terminal.progress_bar() as progress:
        found = sl.ablate(
            model, task, ranking=ranking, without_bias=without_bias, heads=heads, random=random,
            k=options.numbers(k, "--k"), labels=options.names(labels), seed=seed, limit=limit,
            max_length=max_length, out=out, device=device, overwrite=overwrite, progress=progress,
            score=score, over=over, mask=mask, each_head=each_head, exact=exact, pll=pll,
            max_words=max_words, **data, **vars(columns),
        )  # fmt: skip
    report = report_of(found._record)
    answer, main = [report.answer(), *report.details()], report.main_table()
    further: list[Table | str] = [table for table in report.tables().values() if table != main]
    if report.finding() != " ".join(answer):
        further += ["", report.finding()]
    evidence = [main, *further] if everything else [main]
    rest = where(out, "the further figures" if further and not everything else "")
    terminal.answer(found.to_dict(), summary(answer, report.caveats(), evidence, rest), json)
