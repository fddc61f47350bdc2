"""Whether the models prefer the grammatical sentence, and whether they use gold's edges."""

from collections.abc import Iterator
from dataclasses import replace

from syntaxlens.jobs.ablate.report.edges import LIMITATION
from syntaxlens.jobs.ablate.result import EdgeResults
from syntaxlens.jobs.judge.result import FEWEST_PAIRS, Judged
from syntaxlens.jobs.study.answers import training, wording
from syntaxlens.jobs.study.answers.rows import TOO_FEW, Answered, Phrase, Row, by_interval, grouped
from syntaxlens.jobs.study.result import Gathered, StepNames
from syntaxlens.scoring.bootstrap import Interval

_CHANCE = 50.0
_AFTER = "after fine-tuning, accuracy"

_PREFERS = {
    "yes": Phrase("yes", "yes for {}"),
    "like chance": Phrase("unclear", "not clearly for {}"),
    "below chance": Phrase("no", "no for {}, where the ungrammatical one is preferred"),
    "too few pairs": Phrase("too few pairs to tell", "the pairs are too few to tell for {}"),
}
_EDGES = {
    "yes": Phrase(
        "yes", "yes for {}: cutting attention between linked words costs more than between others"
    ),
    "unclear": Phrase("unclear", "not clearly for {}"),
    "less than others": Phrase(
        "less than other attention",
        "not especially for {}: cutting attention between unlinked words costs more",
    ),
    "costs nothing": Phrase("no", "no for {}: the model does no worse without that attention"),
    TOO_FEW: Phrase("too few sentences to tell", "the sentences are too few to tell for {}"),
}
_PAIRS_NOTE = "Minimal pairs: the control is chance."
_EDGES_NOTE = (
    "Edges cut: the log-probability that a sentence loses for each gold edge, when all are cut. "
    "The control cuts unlinked pairs of words that are just as far apart."
)


def _preference(at: StepNames, judged: Judged) -> Row:
    accuracy, (low, high) = judged.overall.accuracy, judged.overall.accuracy_interval
    lead = Interval(accuracy - _CHANCE, low - _CHANCE, high - _CHANCE)
    verdict = by_interval(lead, "yes", "below chance", "like chance")
    if judged.overall.pairs < FEWEST_PAIRS:
        verdict = "too few pairs"
    measure = f"Minimal pairs ({at.data}): accuracy"
    return Row(measure, at.model, "", verdict, accuracy, _CHANCE, lead, doubted=judged.in_doubt)


def _after_training(data: str, found: Gathered) -> Iterator[Row]:
    measure = f"Change ({data}): accuracy"
    for compared in found.grammar[data]:
        before = compared.base.overall.accuracy
        for run in compared.runs:
            seeds, names = [], []
            for at, own in found.grammar_seeds.items():
                if (at.data, at.shared_name) == (data, run.name) and own.accuracy_change:
                    seeds.append(training.moved(at, before, own.accuracy_change))
                    names.append(at)
            if seeds and (change := run.overall.accuracy_change):
                row = training.change_row(measure, names[0], before, change, seeds)
                yield replace(row, doubted=compared.in_doubt)


def prefers_grammatical(found: Gathered) -> Answered | None:
    def detail(row: Row) -> str:
        return wording.against(row, "by chance")

    by_data = grouped((at for at in found.judgements if not at.task), lambda at: at.data)
    if not by_data:
        return None
    sentences, rows = [], []
    for data, names in by_data.items():
        own = [_preference(at, found.judgements[at]) for at in names]
        setting = f"on {data}" if len(by_data) > 1 else ""
        sentences += wording.sentences(wording.clauses(own, _PREFERS, detail), setting)
        if tuned := list(_after_training(data, found)):
            sentences.append(training.how_it_moves(_AFTER, tuned))
        rows += [*own, *tuned]
    verdicts = [wording.in_short([row for row in rows if not row.task], _PREFERS, detail)]
    if tuned := [row for row in rows if row.task]:
        verdicts.append(training.moves_in_short(_AFTER, tuned))
    short = wording.short_answer(verdicts, rows)
    text = wording.paragraph([*sentences, wording.on_seeds(rows), wording.on_doubts(rows)])
    question = "Does the model prefer the grammatical sentence?"
    return Answered("grammar", question, short, text, rows, _PAIRS_NOTE)


def _cut(at: StepNames, results: EdgeResults) -> Row:
    loss = results.whole
    lead = Interval(loss.difference, *loss.interval) if loss.interval else None
    verdict = by_interval(lead, "yes", "less than others", "unclear")
    if max(loss.gold, loss.control) <= 0 and lead:
        verdict = "costs nothing"
    measure = f"Edges cut ({at.data}): nats lost"
    return Row(measure, at.model, "", verdict, loss.gold, loss.control, lead)


def uses_edges(found: Gathered) -> Answered | None:
    def detail(row: Row) -> str:
        return f"an edge costs {row.score:z.2f} nats, and its control {row.control:z.2f}"

    cuts = (at for at, own in found.ablations.items() if isinstance(own.results, EdgeResults))
    if not (by_data := grouped(cuts, lambda at: at.data)):
        return None
    sentences, rows = [], []
    for data, names in by_data.items():
        own = [_cut(at, found.ablations[at].results) for at in names]
        setting = f"on {data}" if len(by_data) > 1 else ""
        sentences += wording.sentences(wording.clauses(own, _EDGES, detail), setting)
        rows += own
    short = wording.short_answer([wording.in_short(rows, _EDGES, detail)], rows)
    text = wording.paragraph([*sentences, LIMITATION])
    question = "Does the model use attention along the treebank's edges?"
    return Answered("edges", question, short, text, rows, _EDGES_NOTE)
