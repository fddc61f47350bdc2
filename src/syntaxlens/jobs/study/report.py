"""A study's one report: every table and figure of its comparisons and ablations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import mean, stdev
from urllib.parse import quote

from markupsafe import Markup

from syntaxlens.corpora.tasks.summary import DataSummary
from syntaxlens.draw.page import REPORT, Page, Picture, Section
from syntaxlens.draw.tables import Cell, Table, table_files
from syntaxlens.jobs.ablate.report import Report, report_of
from syntaxlens.jobs.compare import judged_report
from syntaxlens.jobs.compare import page as pictures
from syntaxlens.jobs.compare import report as comparison
from syntaxlens.jobs.compare.result import Compared, JudgesCompared
from syntaxlens.jobs.finetune.result import FinetuneResults
from syntaxlens.jobs.judge import report as judging
from syntaxlens.jobs.study import readout_report
from syntaxlens.jobs.study.result import Gathered, Listed, Readouts, StepNames


def findings(found: Gathered) -> list[str]:
    """One sentence for each comparison and judgement; for a model with no tasks, its best score."""
    of_scans = [
        f"{scan}: {sentence}" if len(found.comparisons) > 1 else sentence
        for scan, by_step in found.comparisons.items()
        for sentence in map(comparison.finding, by_step.values())
    ]
    compared = (own for comparisons in found.grammar.values() for own in comparisons)
    of_pairs = [f"{at.name}: {judging.finding(own)}" for at, own in found.judgements.items()]
    of_recipes = map(readout_report.finding, found.readouts.values())
    return [*of_recipes, *of_scans, *of_pairs, *map(judged_report.finding, compared)]


def terminal_items(found: Gathered) -> list[Table | str]:
    """The findings, and the table of each scan with recipes."""
    items: list[Table | str] = [*findings(found)]
    for readouts in found.readouts.values():
        items += [readout_report.table(readouts), *readouts.caveats]
    return items


def summary(found: Gathered) -> dict[str, object]:
    """For JSON."""

    def listed(results: Mapping[StepNames, Mapping[str, object]]) -> list[object]:
        return [{**own, "name": at.name, "step": at.step} for at, own in results.items()]

    return {
        "title": found.title,
        "finetunings": listed({at: own.flat() for at, own in found.finetunings.items()}),
        "comparisons": {
            scan: [compared.to_dict() | {"step": step} for step, compared in by_step.items()]
            for scan, by_step in found.comparisons.items()
        },
        "readouts": {scan: own.to_dict() for scan, own in found.readouts.items()},
        "ablations": listed({at: report_of(own).data() for at, own in found.ablations.items()}),
        "judgements": listed({at: own.to_dict() for at, own in found.judgements.items()}),
        "grammar": [
            own.to_dict() | {"name": name} for name, both in found.grammar.items() for own in both
        ],
        "surprisal": listed({at: {"table": path} for at, path in found.word_tables.items()}),
    }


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


def _task_data(found: Gathered) -> dict[str, DataSummary]:
    """By model and task; an earlier release's folders do not say."""
    results = {names.shared_name: record.results for names, record in found.finetunings.items()}
    return {name: result.data for name, result in results.items() if result.data}


def _ablations(found: Gathered) -> Iterator[Report]:
    for names, record in found.ablations.items():
        yield report_of(record, names.name, f"{names.name.replace('/', '-')}-ablation")


def _grammars(found: Gathered) -> Iterator[tuple[str, JudgesCompared]]:
    """Each with the start of its files' names."""
    for name, comparisons in found.grammar.items():
        for number, compared in enumerate(comparisons, 1):
            yield f"pairs-{name}-{number}", compared


def _link(text: str, path: str, name: str) -> Markup:
    return Markup('<p>{}: <a href="{}">{}</a></p>').format(text, quote(path), name)


def _language_sections(found: Gathered, links: bool) -> Iterator[Section]:
    items: list[Table | Picture | str] = []
    for at, judged in found.judgements.items():
        if "/" not in at.shared_name:  # a base model
            items.append(replace(judging.picture(judged), name=at.name.replace("/", "-")))
        items += [_link("The pairs in detail", f"{at.step}/{REPORT}", at.name)] if links else []
    for prefix, compared in _grammars(found):
        items.append(judged_report.changes(compared, f"{prefix}-changes"))
        items += reversed(judged_report.tables(compared).values())
    if items:
        yield Section("Minimal pairs", items)
    if links and found.word_tables:
        tables = found.word_tables.items()
        yield Section("Surprisal", [_link("Each word's", path, at.name) for at, path in tables])


def files(found: Gathered) -> dict[str, bytes | str]:
    tables = {name: t for report in _ablations(found) for name, t in report.tables().items()}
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
    written = table_files(tables)
    for scan, readouts in found.readouts.items():
        written |= readout_report.files(readouts, f"{scan}-recipes")
    return written | page(found).files()


def _readout_section(scan: str, readouts: Readouts, links: bool) -> Section:
    items: list[Table | Picture | str] = [readout_report.table(readouts)]
    items.append(readout_report.picture(readouts, f"{scan}-recipes"))
    for row in readouts.rows if links else ():
        name = f"{row.model}, {row.recipe}"
        items.append(_link("The scores and trees in detail", f"{row.step}/{REPORT}", name))
    return Section(f"Scan: {scan}", items)


def _scan_sections(scan: str, by_step: Mapping[str, Compared], links: bool) -> Iterator[Section]:
    comparisons = list(by_step.values())
    bases = [compared.base for compared in comparisons]
    items: list[Table | Picture | str] = [comparison.best_table(comparisons)]
    items.append(pictures.by_depth(bases, comparisons[0], f"{scan}-layer-means"))
    for compared in comparisons:
        items += pictures.head_scores(compared, f"{scan}-{compared.base.name}-heads")
    for step, compared in by_step.items() if links else ():
        items.append(
            _link("The scores and trees in detail", f"{step}/{REPORT}", compared.base.name)
        )
    yield Section(f"Scan: {scan}", items)
    for compared in comparisons:
        if compared.runs:
            base = compared.base.name
            curve = pictures.changes(compared, f"{scan}-{base}-layer-changes")
            maps = pictures.head_maps(compared, f"{scan}-{base}-head-changes")
            title = f"Scan: {scan}, {base} after fine-tuning"
            yield Section(title, [curve, *maps, comparison.layer_table(compared)])


def page(found: Gathered, links: bool = True) -> Page:
    """links: to the reports of the scans, which only a file in the study's folder can follow."""
    sections: list[Section] = []
    caveats: list[str] = []
    facts: dict[str, str] = {}
    for scan, readouts in found.readouts.items():
        sections.append(_readout_section(scan, readouts, links))
        caveats += readouts.caveats
        for row in readouts.rows:
            facts[f"{scan}, {row.model}, {row.recipe}"] = " ".join(row.signatures)
    for scan, by_step in found.comparisons.items():
        sections += _scan_sections(scan, by_step, links)
        for compared in by_step.values():
            caveats += comparison.caveats(compared)
            facts |= {f"{scan}, {run.name}": " ".join(run.signatures) for run in compared.models}
    if found.finetunings:
        about = []
        for name, data in _task_data(found).items():
            about.append(f"{name}. {' '.join(data.sentences())}")
            caveats += (f"{name}: {caveat}" for caveat in data.caveats())
        sections.append(Section("Fine-tuning", [_finetuning_table(found), *about]))
    sections += _language_sections(found, links)
    for at, judged in found.judgements.items():
        caveats += (f"{at.name}: {caveat}" for caveat in judged.caveats())
        facts[at.name] = judged.results.signature
    for report in _ablations(found):
        items: list[Table | Picture | str] = [report.finding(), *report.items()]
        items += [caveat for caveat in report.caveats() if caveat not in caveats]
        sections.append(Section(f"{report.section}: {report.title}", items))
    first, *details = findings(found)
    return Page(found.title, first, sections, list(dict.fromkeys(caveats)), facts, details=details)


def forecast_items(title: str, steps: Sequence[Listed]) -> list[Table | str]:
    rows = [[step.name, step.kind, step.state, _duration(step.seconds or 0)] for step in steps]
    total = _duration(sum(step.seconds or 0 for step in steps))
    table = Table(title, ["Step", "Kind", "State", "Time"], rows)
    return [table, "", f"About {total} in all, one step at a time on this machine: a rough guide."]


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
