"""Scoring without a model: a treebank's baselines, and anyone's trees against gold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.jobs.score.pairing import paired
from syntaxlens.jobs.score.result import Inspection, ScoredTrees
from syntaxlens.methods.decoders.attach import was_too_long
from syntaxlens.scoring.corpus import Corpus, Selection, count_all, make_scorer, select
from syntaxlens.scoring.counts import Counts, Score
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
    return Score({**score.figures, "sentence_f1": float(f1.values.round(3)[0])})


def score_trees(
    gold: Treebank, predicted: Treebank, protocol: str, subtypes: bool, limit: int | None
) -> ScoredTrees:
    if gold.kind != predicted.kind:
        problem = f"these are {predicted.kind} trees and gold's are {gold.kind}"
        raise SyntaxlensError(f"{problem}; give two of one kind", predicted.name)
    chosen = select(gold, limit)
    pairs = zip(chosen.sentences, list(paired(gold, predicted, limit)), strict=True)
    kept = [(sentence, tree) for sentence, tree in pairs if not was_too_long(tree)]
    if not kept:
        raise SyntaxlensError("nothing to score: every tree is marked as flat", predicted.name)
    if too_long := len(chosen.sentences) - len(kept):
        warn(f"{too_long} flat tree(s), too long for the model, were skipped, in the baselines too")
    sentences, trees = zip(*kept, strict=True)
    chosen = Selection(sentences, {**chosen.skipped, "too_long": too_long})
    form: Form = "spans"
    if gold.kind == "dependency":
        form = "directed" if all(tree.directed for tree in trees) else "undirected"
    scorer = make_scorer(chosen.sentences, form, protocol, subtypes)
    predictions = [_pairs(tree, form) for tree in trees]
    baselines, counts = count_all(scorer, chosen.sentences, [predictions])
    corpus = Corpus.of(TreebankInfo(**gold.about), chosen, baselines, scorer.baseline_names)
    signature = f"treebank:{gold.digest}|predicted:{predicted.digest}|protocol:{protocol}"
    signature += f"|subtypes:{str(subtypes).lower()}|limit:{limit or 'none'}"
    failed = [index for index, tree in enumerate(trees) if not tree.tokens]
    if failed:
        first = f"the first is of gold's {sentences[failed[0]].id}"
        warn(f"{predicted.name}: {counted(len(failed), 'failed parse')}, counted as zero; {first}")
    return ScoredTrees(_score(counts, failed), corpus, signature, len(failed))
