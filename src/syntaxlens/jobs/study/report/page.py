"""A study's one report, which needs no file beside it: the answers, then their evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import mean, stdev

from syntaxlens.draw.page import REPORT, Answer, Page, Picture, Section
from syntaxlens.draw.tables import Cell, Provenance, Table, table_files
from syntaxlens.errors import counted, listed
from syntaxlens.jobs.ablate.report import Report, report_of
from syntaxlens.jobs.compare import judged_report
from syntaxlens.jobs.compare import page as pictures
from syntaxlens.jobs.compare import report as comparison
from syntaxlens.jobs.compare.result import Compared, JudgesCompared
from syntaxlens.jobs.finetune.result import FinetuneResults
from syntaxlens.jobs.judge import report as judging
from syntaxlens.jobs.study.answers import answers_of
from syntaxlens.jobs.study.answers.rows import Answered, Row, grouped
from syntaxlens.jobs.study.report import evidence, masking, readouts
from syntaxlens.jobs.study.report.caveats import caveats_of
from syntaxlens.jobs.study.result import Gathered, StepNames

Item = Table | Picture | str


def _finetuning_table(found: Gathered) -> Table:
    """One row for each model and metric, over the model's seeds."""
    models: dict[str, list[FinetuneResults]] = {}
    for names, record in found.finetunings.items():
        models.setdefault(names.shared_name, []).append(record.results)
    rows: list[list[Cell]] = []
    for name, seeds in models.items():
        for metric, baseline in seeds[0].baseline.items():
            scores = [seed.metrics[metric] for seed in seeds]
            spread = stdev(scores) if len(seeds) > 1 else None
            sizes = seeds[0].examples.train, seeds[0].examples.dev, len(seeds)
            rows.append([name, metric, mean(scores), spread, baseline, *sizes])
    header = ["Model", "Metric", "Score", "Spread", "Majority", "Train", "Dev", "Seeds"]
    return Table("Dev scores", header, rows, "Spread: the standard deviation over seeds.")


def _ablation(at: StepNames, found: Gathered) -> Report:
    return report_of(found.ablations[at], at.name, f"{at.name.replace('/', '-')}-ablation")


def _grammars(found: Gathered) -> Iterator[tuple[str, JudgesCompared]]:
    """Each with the start of its files' names."""
    for name, comparisons in found.grammar.items():
        for number, compared in enumerate(comparisons, 1):
            yield f"pairs-{name}-{number}", compared


def _tree_sections(found: Gathered) -> Iterator[Section]:
    items: list[Item]
    for scan, own in found.readouts.items():
        items = [readouts.finding(own), readouts.table(own)]
        yield Section(f"Trees ({scan})", [*items, readouts.picture(own, f"{scan}-recipes")])
    for scan, by_step in found.comparisons.items():
        comparisons = list(by_step.values())
        bases = [compared.base for compared in comparisons]
        items = [f"{read.model}: {read.verdicts}" for read in found.reads[scan]]
        items.append(comparison.best_table(comparisons))
        items.append(pictures.by_depth(bases, comparisons[0], f"{scan}-layer-means"))
        for compared in comparisons:
            items += pictures.head_scores(compared, f"{scan}-{compared.base.name}-heads")
        yield Section(f"Trees ({scan})", items)


def _finetuning_sections(found: Gathered, rows: Sequence[Row]) -> Iterator[Section]:
    if not found.finetunings:
        return
    data = {at.task: record.results.data for at, record in found.finetunings.items()}
    # An earlier release's folders do not describe their data.
    about = [f"{task}. {' '.join(own.sentences())}" for task, own in data.items() if own]
    yield Section("Fine-tuning", [_finetuning_table(found), *about, *evidence.by_seed(rows)])


def _changes(scan: str, compared: Compared) -> list[Item]:
    name = f"{scan}-{compared.base.name}"
    curve = pictures.changes(compared, f"{name}-layer-changes")
    maps = pictures.head_maps(compared, f"{name}-head-changes")
    return [comparison.finding(compared), curve, *maps, comparison.layer_table(compared)]


def _change_sections(found: Gathered, rows: Sequence[Row]) -> Iterator[Section]:
    for scan, by_step in found.comparisons.items():
        for compared in (own for own in by_step.values() if own.runs):
            yield Section(f"Changes in {compared.base.name} ({scan})", _changes(scan, compared))
    if tables := evidence.by_seed(rows):
        yield Section("Changes, seed by seed", tables)


def _ablation_items(found: Gathered, steps: Sequence[StepNames]) -> list[Item]:
    items: list[Item] = []
    for report in (_ablation(at, found) for at in steps):
        items += [f"{report.title}: {masking.in_words(report)}", *report.items()]
    # Their names tell the step, so their downloads need no subject beside the study's title.
    return [replace(own, subject=()) if isinstance(own, Picture) else own for own in items]


def _masking_sections(found: Gathered, rows: Sequence[Row]) -> Iterator[Section]:
    together: list[Item] = [*masking.pictures(found), *evidence.by_seed(rows)]
    if together:
        yield Section("Masking heads", together)
    tuned = (at for at in found.ablations if at.task)
    for name, steps in grouped(tuned, lambda at: at.shared_name).items():
        yield Section(f"Masking in {name}", _ablation_items(found, steps))


def _pair_sections(found: Gathered, rows: Sequence[Row]) -> Iterator[Section]:
    items: list[Item] = []
    for at, judged in found.judgements.items():
        if not at.task:
            picture = replace(judging.picture(judged), name=at.name.replace("/", "-"))
            items += [judging.finding(judged), picture, *judging.group_tables(judged).values()]
    for prefix, compared in _grammars(found):
        items.append(judged_report.finding(compared))
        items.append(judged_report.changes(compared, f"{prefix}-changes"))
        items += reversed(judged_report.tables(compared).values())
    if items:
        yield Section("Minimal pairs", [*items, *evidence.by_seed(rows)])


def _language_sections(found: Gathered, kind: str, title: str) -> Iterator[Section]:
    """kind: `pairs` or `edges`."""
    steps = (at for at in found.ablations if at.part.startswith(f"{kind}/"))
    for name, own in grouped(steps, lambda at: f"{at.data}, {at.model}").items():
        yield Section(f"{title} ({name})", _ablation_items(found, own))


def _other_files(found: Gathered) -> Section:
    """Named and not linked, since the page may have been sent alone."""
    reports = [(step, "trees") for by_step in found.comparisons.values() for step in by_step]
    reports += [(row.step, "trees") for own in found.readouts.values() for row in own.rows]
    reports += [(at.step, "failed pairs") for at in found.judgements]
    rows: list[list[Cell]] = [
        ["tables/", "every table, as CSV, Markdown and LaTeX"],
        ["figures/", "every figure, as PNG, SVG and PDF"],
        ["summary.json", "all results, for a program"],
    ]
    rows += [[f"{step}/{REPORT}", f"this step's scores, with {what}"] for step, what in reports]
    rows += [[path, "each word's surprisal"] for path in found.word_tables.values()]
    return Section("Other files", [Table("In the study's folder", ["File", "Holds"], rows)])


def _evidence(found: Gathered, answers: Sequence[Answered]) -> Mapping[str, list[Section]]:
    """By the topic of the answer that they bear on."""
    rows = {answer.topic: answer.rows for answer in answers}
    sections = {
        "trees": _tree_sections(found),
        "learning": _finetuning_sections(found, rows.get("learning", ())),
        "change": _change_sections(found, rows.get("change", ())),
        "task_heads": _masking_sections(found, rows.get("task_heads", ())),
        "grammar": _pair_sections(found, rows.get("grammar", ())),
        "grammar_heads": _language_sections(found, "pairs", "Masking on minimal pairs"),
        "edges": _language_sections(found, "edges", "Cutting edges"),
    }
    return {topic: list(own) for topic, own in sections.items()}


def _facts(found: Gathered) -> dict[str, str]:
    facts: dict[str, str] = {}
    for scan, own in found.readouts.items():
        facts |= {f"{scan}, {r.model}, {r.recipe}": " ".join(r.signatures) for r in own.rows}
    for scan, by_step in found.comparisons.items():
        runs = (run for compared in by_step.values() for run in compared.models)
        facts |= {f"{scan}, {run.name}": " ".join(run.signatures) for run in runs}
    return facts | {at.name: judged.results.signature for at, judged in found.judgements.items()}


def _scope(rows: Sequence[Row]) -> str:
    """What the answers rest on."""
    models = listed(dict.fromkeys(row.model for row in rows))
    if not (tasks := dict.fromkeys(row.task for row in rows if row.task)):
        return f"A study of {models}."
    seeds = max(len(row.seeds) for row in rows)
    return f"A study of {models}, trained on {listed(tasks)} with {counted(seeds, 'seed')}."


def page(found: Gathered) -> Page:
    answers = answers_of(found)
    by_topic = _evidence(found, answers)
    overview = Section("The answers in figures", [evidence.overview(answers)])
    sections = [overview, *(part for own in by_topic.values() for part in own), _other_files(found)]
    asked = [
        Answer(own.question, own.text, (by_topic[own.topic] or [overview])[0].title, own.short)
        for own in answers
    ]
    rows = [row for answer in answers for row in answer.rows]
    names = [name for at in found.warnings for name in (at.model, at.task, at.data)]
    caveats, facts = caveats_of(found), _facts(found)
    return Page(found.title, _scope(rows), sections, caveats, facts, answers=asked, names=names)


def files(found: Gathered) -> dict[str, bytes | str]:
    answers = answers_of(found)
    source = Provenance("", caveats_of(found), list(_facts(found).values()))
    tables = {"answers": replace(evidence.overview(answers), source=source)}
    for at in found.ablations:
        tables |= _ablation(at, found).tables()
    if found.finetunings:
        tables["finetuning"] = _finetuning_table(found)
    for scan, by_step in found.comparisons.items():
        tables[f"{scan}-best"] = comparison.best_table(list(by_step.values()))
        for compared in by_step.values():
            if compared.runs:
                tables[f"{scan}-{compared.base.name}-layers"] = comparison.layer_table(compared)
                tables[f"{scan}-{compared.base.name}-changes"] = comparison.change_table(compared)
    for prefix, grammar in _grammars(found):
        tables |= {f"{prefix}-{name}": own for name, own in judged_report.tables(grammar).items()}
    written = table_files(tables) | {"tables/answers.csv": evidence.plain_table(answers).to_csv()}
    for scan, own in found.readouts.items():
        written |= readouts.files(own, f"{scan}-recipes")
    return written | page(found).files()
