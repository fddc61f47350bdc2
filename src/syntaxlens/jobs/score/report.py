"""What `inspect` and `score` find, in words and as tables."""

from collections.abc import Iterator
from dataclasses import replace

from syntaxlens.draw.scores import beside_baselines, brackets_table, columns_of, labelled_table
from syntaxlens.draw.tables import Cell, Table
from syntaxlens.errors import counted
from syntaxlens.jobs.score.result import Inspection, ScoredTrees
from syntaxlens.scoring.corpus import NAMES, Corpus
from syntaxlens.scoring.counts import Score

_MOST_COLUMNS = 7  # of figures, in the table that must fit a terminal


def _best_baseline(corpus: Corpus, metric: str) -> tuple[str, float]:
    """The best possible binary tree is a ceiling, and nothing to beat."""
    scores = {name: own[metric] for name, own in corpus.baselines.items() if metric in own}
    scores.pop("oracle", None)
    best = max(scores, key=scores.__getitem__)
    return NAMES[best], scores[best]


def _beside_baselines(title: str, corpus: Corpus, score: Score | None, everything: bool) -> Table:
    """score: of predicted trees, if there are any."""
    columns = columns_of(corpus, score or next(iter(corpus.baselines.values())))
    shown = columns if everything else columns[:_MOST_COLUMNS]
    unit = "label" if "sentence_f1" in columns else "edge length"
    note = f"The column of each {unit} gives recall: the percentage of gold's that are found."
    if len(shown) < len(columns):
        note += f" Left out: {counted(len(columns) - len(shown), 'column')}."
    rows: list[list[Cell]] = [["predicted", *(score[name] for name in shown)]] if score else []
    return beside_baselines(title, corpus, shown, rows, note)


def corpus_caveats(corpus: Corpus) -> list[str]:
    skipped = f"Sentences left out of the scores: {corpus.causes}." if corpus.causes else ""
    return list(filter(None, [corpus.treebank.caveat, skipped]))


def inspection_answer(found: Inspection) -> list[str]:
    corpus, treebank = found.corpus, found.treebank
    held = f"{treebank.name} holds {counted(len(treebank.sentences), f'{treebank.kind} tree')}"
    scored = "all" if corpus.sentences == len(treebank.sentences) else f"{corpus.sentences:,}"
    metric = columns_of(corpus, next(iter(corpus.baselines.values())))[0]
    name, score = _best_baseline(corpus, metric)
    return [
        f"{held}. The scores count {scored} of them, with {counted(corpus.words, 'word')}.",
        f"The baseline to beat is {name}, which scores {score:.2f} {NAMES[metric]}.",
    ]


def inspection_items(found: Inspection, everything: bool) -> Iterator[Table | str]:
    treebank = found.treebank
    yield _beside_baselines("Baselines", found.corpus, None, everything)
    yield "\nAs the model sees them; ‹punctuation› is not scored"
    for example in found.examples:
        tokens = zip(example.model_tokens, example.is_word, strict=True)
        yield "  " + " ".join(token if is_word else f"‹{token}›" for token, is_word in tokens)
    if treebank.dropped:
        dropped = "; ".join(f"{name}: {count:,}" for name, count in treebank.dropped.items())
        yield f"\nDropped in reading: {dropped}."
    if everything and treebank.conventions:
        yield "\nConventions"
        yield from (f"  {name}: {value}" for name, value in treebank.conventions.items())


def score_answer(found: ScoredTrees) -> list[str]:
    corpus, parts = found.corpus, []
    if found.labelled:
        metric = "las" if "las" in found.labelled.values else "labelled_f1"
        parts.append(f"The trees score {found.labelled.values[metric]:.2f} {NAMES[metric]}.")
    if found.score:
        metric = columns_of(corpus, found.score)[0]
        score, (name, baseline) = found.score[metric], _best_baseline(corpus, metric)
        gap = round(score - baseline, 9)
        side = "above" if gap > 0 else "below" if gap < 0 else "level with"
        subject = "Without their labels they" if parts else "The trees"
        rival = f"{side} the best baseline ({name}, {baseline:.2f})"
        parts.append(f"{subject} score {score:.2f} {NAMES[metric]}, which is {rival}.")
    size = f"{counted(corpus.sentences, 'sentence')} ({counted(corpus.words, 'word')})"
    return [" ".join(parts), f"That is out of 100, on {size} of {corpus.treebank.name}."]


def score_caveats(found: ScoredTrees) -> list[str]:
    failed = [f"{counted(found.failed, 'failed parse')}, counted as zero."] if found.failed else []
    return [*corpus_caveats(found.corpus), *failed, *found.notes]


def score_table(found: ScoredTrees) -> Table:
    """The one that holds the answer's figures."""
    corpus, score = found.corpus, found.score
    if not found.labelled:
        return _beside_baselines("Scores", corpus, score, False)
    table = labelled_table(found.labelled, "predicted")
    if not score:
        return table
    rows: list[list[Cell]] = [[*row, None] for row in table.rows]
    for metric in (name for name in columns_of(corpus, score) if "." not in name):
        baseline = _best_baseline(corpus, metric)[1]
        rows.append([NAMES[metric], score[metric], None, corpus.sentences, baseline])
    return replace(table, title="Scores", header=[*table.header, "best baseline"], rows=rows)


def score_items(found: ScoredTrees) -> Iterator[Table | str]:
    """Every table, and the signature."""
    corpus, score = found.corpus, found.score
    if found.labelled:
        yield labelled_table(found.labelled, "predicted")
    if score:
        yield _beside_baselines("Scores", corpus, score, True)
        yield (
            brackets_table(corpus, "predicted", score)
            if "sentence_f1" in score
            else _relations(corpus, score)
        )
    yield f"\nSignature: {found.signature}"


def _relations(corpus: Corpus, score: Score) -> Table:
    rows: list[list[Cell]] = [
        [name, corpus.support[metric], score[metric], corpus.baselines["chain"][metric]]
        for name, metric in corpus.metrics_in("relation_recall").items()
    ]
    return Table("Recall by relation", ["", "gold edges", "predicted", "chain"], rows)
