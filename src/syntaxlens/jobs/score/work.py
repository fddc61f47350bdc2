"""Scoring without a model: a treebank's baselines, and anyone's trees against gold."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.jobs.score.result import Inspection, ScoredTrees
from syntaxlens.methods.decoders.attach import was_too_long
from syntaxlens.scoring.corpus import Corpus, Selection, count_all, make_scorer, select
from syntaxlens.trees import Form, Pairs, Sentence, Treebank, TreebankInfo


def inspect_treebank(treebank: Treebank, protocol: str, limit: int | None) -> Inspection:
    chosen = select(treebank, limit)
    form: Form = "spans" if treebank.kind == "constituency" else "undirected"
    scorer = make_scorer(chosen.sentences, form, protocol)
    (baselines,) = count_all(scorer, chosen.sentences, [])
    corpus = Corpus.of(TreebankInfo(**treebank.about), chosen, baselines, scorer.baseline_names)
    return Inspection(treebank, corpus, chosen.sentences[:3])


def _with_flags(gold: Sentence, predicted: Sentence) -> Sentence | None:
    """The predicted sentence with gold's idea of what is a word, if they are the same sentence.

    It may lack any of gold's punctuation. A space in a word has to be written some other way.
    """

    def same(one: str, other: str) -> bool:
        return "_".join(one.split()) == "_".join(other.split())

    flags: list[bool] = []
    for token, is_word in zip(gold.tokens, gold.is_word, strict=True):
        if len(flags) < len(predicted.tokens) and same(token, predicted.tokens[len(flags)]):
            flags.append(is_word)
        elif is_word:
            flags = []
            break
    if len(flags) == len(predicted.tokens):
        return replace(predicted, is_word=tuple(flags))
    for flagged in (predicted, replace(predicted, is_word=(True,) * len(predicted.tokens))):
        if len(flagged.words) == len(gold.words) and all(map(same, flagged.words, gold.words)):
            return flagged
    return None


def _paired(gold: Treebank, predicted: Treebank, limit: int | None) -> Iterator[Sentence]:
    """The prediction for each gold sentence that is scored. The others may be there or not."""
    waiting = [item for item in reversed(predicted.sentences) if item.tokens]
    found = 0
    for sentence in gold.sentences:
        if found == limit:
            return
        while waiting and sentence.scorable and not waiting[-1].words:
            if _with_flags(sentence, waiting[-1]):
                break
            waiting.pop()  # punctuation alone, which this gold leaves out
        match = _with_flags(sentence, waiting[-1]) if waiting else None
        if match is not None:
            waiting.pop()
        if not sentence.scorable:
            continue
        if match is None:
            raise _mismatch(sentence, waiting[-1] if waiting else None, found, predicted.name)
        found += 1
        yield match
    if limit is None and any(item.words for item in waiting):
        problem = f"{len(waiting)} more tree(s) than gold has, from here on"
        where = waiting[-1].file or predicted.name, waiting[-1].line
        raise SyntaxlensError(f"{problem}; give the same sentences", *where)


def _mismatch(gold: Sentence, other: Sentence | None, found: int, name: str) -> SyntaxlensError:
    place = f"sentence {found + 1} (gold's {gold.id})"
    if other is None:
        advice = f"add the rest, or use --limit {found}" if found else "add them"
        return SyntaxlensError(f"the trees end before {place}; {advice}", name)
    pairs = zip_longest(gold.words, other.words, fillvalue="")
    wanted, given = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    problem = f"the words of {place} differ: gold has {wanted!r} where this has {given!r}"
    advice = "parse gold's own tokens, in its order"
    return SyntaxlensError(f"{problem}; {advice}", other.file or name, other.line)


def _pairs(sentence: Sentence, form: Form) -> Pairs:
    items = sentence.word_brackets() if form == "spans" else sentence.word_edges()
    return np.array([[(0, 0), *(item[:2] for item in items)]], np.int16)


def score_trees(
    gold: Treebank, predicted: Treebank, protocol: str, subtypes: bool, limit: int | None
) -> ScoredTrees:
    if gold.kind != predicted.kind:
        problem = f"these are {predicted.kind} trees and gold's are {gold.kind}"
        raise SyntaxlensError(f"{problem}; give two of one kind", predicted.name)
    chosen = select(gold, limit)
    pairs = zip(chosen.sentences, list(_paired(gold, predicted, limit)), strict=True)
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
    return ScoredTrees(counts.scores()[0], corpus, signature)
