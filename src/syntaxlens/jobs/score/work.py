"""Scoring without a model: a treebank's baselines, and anyone's trees against gold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.jobs.score.pairing import in_gold_order, other_text, paired
from syntaxlens.jobs.score.result import Inspection, ScoredTrees
from syntaxlens.methods.decoders.attach import was_too_long
from syntaxlens.scoring.corpus import Corpus, Selection, count_all, make_scorer, select
from syntaxlens.scoring.counts import Counts, Score
from syntaxlens.scoring.estimates import Estimates
from syntaxlens.scoring.labelled import bracket_tally, counts_of, edge_tally, labels_of, lost_labels
from syntaxlens.scoring.same_text import SameText, sentence_at
from syntaxlens.trees import Form, Pairs, Sentence, Treebank, TreebankInfo


def inspect_treebank(treebank: Treebank, protocol: str, limit: int | None) -> Inspection:
    chosen = select(treebank, limit)
    form: Form = "spans" if treebank.kind == "constituency" else "undirected"
    scorer = make_scorer(chosen.sentences, form, protocol)
    (baselines,) = count_all(scorer, chosen.sentences, [])
    corpus = Corpus.of(TreebankInfo(**treebank.about), chosen, baselines, scorer.baseline_names)
    return Inspection(treebank, corpus, chosen.sentences[:3])


def _pairs(sentence: Sentence, form: Form) -> Pairs:
    items = sentence.word_brackets() if form == "spans" else sentence.word_edges()
    return np.array([[(0, 0), *(item[:2] for item in items)]], np.int16)


def _score(counts: Counts, failed: Sequence[int]) -> Score:
    """A failed parse finds nothing, not even the whole sentence, and is never right."""
    hits = counts.hits.copy()
    hits[failed] = 0
    counts = replace(counts, hits=hits)
    (score,) = counts.scores()
    if not failed:
        return score
    f1 = counts.ratio("sentence_f1")
    f1.parts[failed] = 0
    return Score({**score.figures, "sentence_f1": float(f1.values[0])})


def _match(
    gold: Treebank, predicted: Treebank, limit: int | None, text: SameText
) -> list[Sentence] | None:
    """The tree of each gold sentence that is scored, or None if the text is cut otherwise."""
    trees: list[Sentence] = []
    try:
        for tree in paired(gold, predicted, limit):
            trees.append(tree)
    except SyntaxlensError as error:
        if text.difference is None:
            if gold.kind == "dependency" or (_has_labels(gold) and _has_labels(predicted)):
                return None
            advice = "brackets over other tokens can be scored only if both sides have labels"
            raise SyntaxlensError(f"{error.message} ({advice})", error.file, error.line) from None
        # Of two faults, the later one is where the predictions really part from gold.
        before = text.gold.sentences[: sentence_at(text.gold, text.difference)]
        if sum(sentence.scorable for sentence in before) > len(trees):
            raise other_text(text, predicted.name) from None
        raise
    return trees


def _has_labels(treebank: Treebank) -> bool:
    return bool(labels_of(treebank.sentences, treebank.kind == "constituency"))


def _without_flat_trees(
    chosen: Selection, trees: Sequence[Sentence], name: str
) -> tuple[Selection, Sequence[Sentence]]:
    pairs = zip(chosen.sentences, trees, strict=True)
    kept = [(sentence, tree) for sentence, tree in pairs if not was_too_long(tree)]
    if not kept:
        raise SyntaxlensError("nothing to score: every tree is marked as flat", name)
    if too_long := len(chosen.sentences) - len(kept):
        warn(f"{too_long} flat tree(s), too long for the model, were skipped, in the baselines too")
    sentences, trees = zip(*kept, strict=True)
    return Selection(sentences, {**chosen.skipped, "too_long": too_long}), trees


def _labelled(
    sentences: Sequence[Sentence], trees: Sequence[Sentence] | None, text: SameText, subtypes: bool
) -> Estimates:
    """trees: None for brackets over other tokens than gold's."""
    if trees is None:
        return Estimates.of(text.bracket_counts())
    pairs = zip(sentences, trees, strict=True)
    if sentences[0].brackets is not None:
        tallies = [
            bracket_tally(gold.word_brackets(), tree.word_brackets()) for gold, tree in pairs
        ]
        return Estimates.of(counts_of(tallies))
    las = counts_of([edge_tally(gold, tree, subtypes) for gold, tree in pairs])
    return (
        Estimates.of(las, text.official_counts()) if text.difference is None else Estimates.of(las)
    )


def score_trees(
    gold: Treebank, predicted: Treebank, protocol: str, subtypes: bool, limit: int | None
) -> ScoredTrees:
    if gold.kind != predicted.kind:
        problem = f"these are {predicted.kind} trees and gold's are {gold.kind}"
        raise SyntaxlensError(f"{problem}; give two of one kind", predicted.name)
    chosen, brackets = select(gold, limit), gold.kind == "constituency"
    covered = gold.sentences[: len(chosen.sentences) + len(chosen.short)]
    text = SameText.of(covered, predicted.sentences, whole=limit is None)
    trees: Sequence[Sentence] | None
    try:
        trees = _match(gold, predicted, limit, text)
    except SyntaxlensError:
        ordered = in_gold_order(covered, predicted)
        if ordered is None or ordered.sentences == predicted.sentences:
            raise
        predicted, text = ordered, SameText.of(covered, ordered.sentences, whole=limit is None)
        trees = _match(gold, predicted, limit, text)
        warn(f"{predicted.name} has another order than gold; sentences were paired by their words")
    token_f1 = None
    if trees is None:
        token_f1, trees = text.token_f1, None if brackets else list(text.trees_on_gold_tokens())
        chosen = replace(chosen, skipped={**chosen.skipped, "too_long": 0})
    else:
        chosen, trees = _without_flat_trees(chosen, trees, predicted.name)

    form: Form = "spans"
    if not brackets:
        form = "directed" if all(tree.directed for tree in trees or ()) else "undirected"
    scorer = make_scorer(chosen.sentences, form, protocol, subtypes)
    predictions = [[_pairs(tree, form) for tree in trees]] if trees else []
    baselines, *counts = count_all(scorer, chosen.sentences, predictions)
    corpus = Corpus.of(TreebankInfo(**gold.about), chosen, baselines, scorer.baseline_names)
    signature = f"treebank:{gold.digest}|predicted:{predicted.digest}|protocol:{protocol}"
    signature += f"|subtypes:{str(subtypes).lower()}|limit:{limit or 'none'}"
    failed = [index for index, tree in enumerate(trees or ()) if not tree.tokens]
    if failed:
        first = f"the first is of gold's {chosen.sentences[failed[0]].id}"
        warn(f"{predicted.name}: {counted(len(failed), 'failed parse')}, counted as zero; {first}")
    score = _score(counts[0], failed) if counts else None
    found = ScoredTrees(score, corpus, signature, len(failed), token_f1)

    wanted, given = (labels_of(side.sentences, brackets) for side in (gold, predicted))
    if not (wanted and given) or form == "undirected":
        return found
    labelled = _labelled(chosen.sentences, trees, text, subtypes)
    doubts = list(dict.fromkeys(filter(None, map(lost_labels, (gold, predicted)))))
    if wanted.isdisjoint(given):
        doubts.append("Gold has none of these trees' labels, so the labelled scores say nothing.")
    return replace(found, labelled=labelled, doubts=doubts)
