"""Our terms in plain words: what a page explains under its finding, and the glossary's core."""

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """definition: one or two short sentences, since several must fit on a phone's screen.

    pattern: how a sentence uses the term, if not just by its name or that name's plural.
    """

    name: str
    definition: str
    pattern: str = ""

    def is_in(self, text: str) -> bool:
        """As words of their own, so not in `runs/bias`, `probe-v2` or `seed.json`."""
        forms = self.pattern or f"{re.escape(self.name)}s?"
        whole = rf"(?<![\w/\\.-])(?:{forms})(?![\w/\\-]|\.\w)"
        return re.search(whole, text, re.IGNORECASE) is not None


def _method(name: str, definition: str) -> Term:
    """Most are everyday words too, so they count only in a title, in brackets or by `method`."""
    forms = rf"(?<=: ){name}(?=$|,|\n| on )|(?<=\(){name}(?=[,)])|{name} method|method {name}"
    return Term(name, definition, forms)


_PLACES = (
    Term(
        "head",
        "One of a layer's attention patterns, written layer.head. Both count from 0.",
    ),
    Term("upper layers", "The half of the layers that is nearer the output."),
    Term("hidden state", "The vector that a layer holds for a word."),
    Term("rollout", "The layers' mean attention, multiplied up from the first layer."),
    Term(
        "causal model",
        "A model such as GPT-2, in which a word attends only to earlier words.",
        "causal( language)? models?|model is causal",
    ),
)

_SCORES = (
    Term("gold", "The treebank's own trees, taken as correct."),
    Term(
        "sentence F1",
        "How well unlabelled phrases match the true ones, from 0 to 100, averaged by sentence.",
    ),
    Term("corpus F1", "The match of unlabelled phrases, from 0 to 100, pooled over all sentences."),
    Term("labelled F1", "The match of phrases together with their labels, from 0 to 100."),
    Term("UUAS", "The percentage of the treebank's dependency edges found, in either direction."),
    Term("UAS", "The percentage of the treebank's dependency edges found in the right direction."),
    Term(
        "LAS",
        "The percentage of the treebank's dependency edges found with the right direction and"
        " relation.",
    ),
    Term("recall", "The percentage of the treebank's phrases or edges of a kind that are found."),
    Term("precision", "The percentage of the predicted phrases that the treebank has."),
    Term(
        "crossing brackets",
        "The percentage of predicted phrases that cut across one of the treebank's. Lower is"
        " better.",
    ),
    Term(
        "calibration error",
        "The mean gap between a parser's stated probability and how often it is right. Lower is"
        " better.",
    ),
)

_CONTROLS = (
    Term("baseline", "A score reached without the model, by a fixed rule or by chance."),
    Term("right-branching", "The tree that always splits off the first word: (a (b (c d)))."),
    Term("left-branching", "The tree that always splits off the last word: (((a b) c) d)."),
    Term("balanced trees", "Trees that always split in the middle: ((a b) (c d))."),
    Term(
        "chain",
        "The dependency tree that joins each word to the next.",
        "chain of neighbours|the chain",
    ),
    Term(
        "next word",
        "The baseline in which each word depends on the next one.",
        r"(?<=\()next word",
    ),
    Term(
        "previous word",
        "The baseline in which each word depends on the one before it.",
        r"(?<=\()previous word",
    ),
    Term(
        "fixed offset",
        "A rule that always looks for the governor the same number of words away.",
        "(fixed|best) offsets?",
    ),
    Term(
        "majority class",
        "Always answering with the task's most frequent label.",
        "majority( class| baseline)",
    ),
    Term(
        "bias",
        "A part of the method that favours branching to one side, whatever the model does.",
        "(the|its|no|branching) bias",
    ),
    Term("untrained model", "The same architecture with random weights.", "untrained"),
    Term("control", "The same measurement without the thing under test, to compare against."),
)

_READ_OUTS = (
    Term("read-out", "A way to get trees from a model: a method or a recipe."),
    Term("recipe", "A saved way to combine a model's heads or hidden states into one tree."),
    Term("probe", "A small model that is trained on a treebank to read trees from the frozen one."),
    Term("model-labelled", "Annotated by a model, not by people."),
)

_METHODS = (
    _method("distance", "The method that splits a sentence where neighbouring words differ most."),
    _method(
        "split", "The method that splits a phrase where both halves attend most to themselves."
    ),
    _method("closure", "The method that picks spans which get little attention from outside."),
    _method("cohesion", "A refined form of closure, which picks spans that attend to themselves."),
    _method("argmax", "The method that links each word to the one that it attends to most."),
    _method("arcs", "The method that picks the tree whose linked words attend most to each other."),
    _method("projective", "The method that picks the best dependency tree without crossing edges."),
    _method("coattention", "The method that links words to which the same pieces attend."),
)

_STATISTICS = (
    Term(
        "cross-validation",
        "The best is chosen on some sentences and scored on the others (held out), in turn.",
        r"cross-validat\w+|held[- ]out|folds",
    ),
    Term(
        "95% interval",
        "The range that the data leave plausible. A clear difference's range excludes 0.",
    ),
    Term(
        "seed",
        "The number that fixes a run's random choices. Several seeds show how much is chance.",
    ),
    Term("rank correlation", "How far two rankings agree: 1 fully, 0 not at all, -1 in reverse."),
)

_EXPERIMENTS = (
    Term("fine-tuning", "Training a pre-trained model further, on one task.", r"fine-tun\w+"),
    Term(
        "minimal pair",
        "A grammatical sentence and an ungrammatical twin. The model should find the first"
        " more probable.",
        r"minimal pairs?|\d+ pairs",
    ),
    Term("paradigm", "A set of minimal pairs that test one construction."),
    Term(
        "margin",
        "The log-probability of a pair's good sentence less that of its bad one. Above 0, the"
        " model is right.",
    ),
    Term("nat", "The unit of natural log-probability. One nat is a factor of about 2.7."),
    Term("surprisal", "How unexpected a word is to the model: minus its log-probability, in bits."),
    Term(
        "masking",
        "Replacing a head's output by zero or by its mean, to see what the model loses.",
        r"masks?|maskings?|(un)?masked(?! (language )?models?)",
    ),
    Term("loss", "How wrong the model's answers are. Lower is better.", r"(the|its|task's) loss"),
    Term("gradient", "Here a quick estimate of what masking each head alone would do."),
    Term(
        "cutting an edge",
        "Stopping attention between two linked words. Its control is an unlinked pair just as far"
        " apart.",
        r"(cuts?|cutting) [^.]{0,40}edges?|edges? (is |are )?cut",
    ),
    Term(
        "Matthews correlation",
        "How well predicted classes agree with the true ones: 100 fully, 0 by chance.",
        "Matthews|MCC",
    ),
)

TERMS = (*_PLACES, *_SCORES, *_CONTROLS, *_READ_OUTS, *_METHODS, *_STATISTICS, *_EXPERIMENTS)


def terms_in(texts: Iterable[str], names: Iterable[str] = ()) -> list[Term]:
    """The terms that these sentences use, in the table's order.

    names: of the user's models, runs and data. One that is called `probe` is not our term.
    """
    text = "\n".join(texts)
    for name in sorted(filter(None, names), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "…", text)
    return [term for term in TERMS if term.is_in(text)]
