"""What `parse` gives: trees, and the formats that they are written in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, overload

from syntaxlens.corpora.text.stimuli import Stimuli
from syntaxlens.corpora.treebanks.writing import has_enhanced_graph, to_brackets, to_conllu
from syntaxlens.draw.tidy import DIGITS
from syntaxlens.draw.trees.latex import tree_latex
from syntaxlens.draw.trees.svg import trees_svg
from syntaxlens.draw.trees.text import tree_text
from syntaxlens.errors import SyntaxlensError, import_extra, warn
from syntaxlens.jobs.parse.table import Rows, data_frame, rounded
from syntaxlens.trees import ROOT, Sentence

NEEDS_A_PARSER = "only a parser's trees have a confidence"


def least_sure_first(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Flat trees that stand in for a parse come first, and sentences without tokens last."""

    def rank(sentence: Sentence) -> float:
        if not sentence.labelled:
            raise SyntaxlensError(f"{NEEDS_A_PARSER}; parse with labels=True")
        if sentence.confidence is None:
            return -1 if sentence.tokens else 2
        return sentence.confidence.mean

    return sorted(sentences, key=rank)


def warn_of_enhanced_graphs(sentences: Iterable[Sentence]) -> bool:
    """Whether there was one to warn of."""
    found = any(map(has_enhanced_graph, sentences))
    if found:
        warn("DEPS and empty nodes are the input's, not predicted, so they may disagree with HEAD")
    return found


def _predicted_tags(sentence: Sentence) -> tuple[str, ...]:
    """An unlabelled tree may still hold the tags of the treebank that its tokens came from."""
    return sentence.tags if sentence.labelled else ()


class _Writable:
    _sentences: Sequence[Sentence]
    _stimuli: Stimuli | None = None

    def to_brackets(self) -> str:
        """Penn-style brackets, with one line for each sentence."""
        if any(item.brackets is None for item in self._sentences):
            raise SyntaxlensError("a dependency tree has no brackets; write it as CoNLL-U")
        tagged = (replace(item, tags=_predicted_tags(item)) for item in self._sentences)
        return "\n".join(map(to_brackets, tagged))

    def to_conllu(self) -> str:
        """CoNLL-U text. Sentences that were read from CoNLL-U keep all that was not predicted."""
        if any(item.governors is None for item in self._sentences):
            raise SyntaxlensError("CoNLL-U holds dependency trees; parse with dependencies=True")
        warn_of_enhanced_graphs(self._sentences)
        return "".join(f"{to_conllu(item)}\n" for item in self._sentences if item.tokens)

    def to_dataframe(self, rows: Rows = "words") -> Any:
        """A pandas frame with a row for each of the `words` or `phrases`, which count from 1.

        Where a table's column was parsed, each row starts with that table's own columns.
        """
        return data_frame(self._sentences, self._stimuli, rows)

    def to_svg(self) -> str:
        """A picture of the tree, or trees, as the text of an SVG file."""
        return trees_svg(self._sentences)

    def to_latex(self) -> str:
        """LaTeX source, for the packages forest and tikz-dependency."""
        return "\n".join(map(tree_latex, self._sentences))

    def to_nltk(self) -> Any:
        """An `nltk.Tree`; those of several sentences stand under one node, `TEXT`."""
        tree = import_extra("nltk", "nltk").Tree
        trees = [_nltk_tree(item, tree) for item in self._sentences]
        return trees[0] if len(trees) == 1 else tree("TEXT", trees)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __str__(self) -> str:
        return "\n\n".join(map(tree_text, self._sentences))


def _nltk_tree(sentence: Sentence, tree: Any) -> Any:
    if sentence.brackets is not None:
        tags = _predicted_tags(sentence) or ["X"] * len(sentence.tokens)
        tops = {at: tree(tags[at], [token]) for at, token in enumerate(sentence.tokens)}
        for start, end, label in reversed(sentence.brackets):
            tops[start] = tree(label, [tops.pop(at) for at in range(start, end) if at in tops])
        return tops.get(0, tree("X", []))
    # As in NLTK's own dependency graphs, a word is the label of its dependents.
    nodes = [tree(token, []) for token in sentence.tokens]
    roots = tree("X", [])
    for node, governor in zip(nodes, sentence.governors or (), strict=True):
        (roots if governor < 0 else nodes[governor]).append(node)
    if len(list(roots.subtrees())) != len(nodes) + 1:
        raise SyntaxlensError("these edges have a cycle, so they are no tree; use to_conllu")
    return roots[0] if len(roots) == 1 else roots


class Tree(_Writable):
    """One sentence's tree. Every token is a leaf.

    Only a parser's tree has labels, tags, relations and confidences; in any other they are None.

    >>> import syntaxlens as sl
    >>> (tree,) = sl.parse("google/bert_uncased_L-2_H-128_A-2", "Cats sleep.")
    >>> tree.tokens, tree.spans
    (('Cats', 'sleep', '.'), ((0, 3),))
    """

    def __init__(self, sentence: Sentence, stimuli: Stimuli | None = None) -> None:
        self._sentences, self._stimuli = (sentence,), stimuli

    @property
    def tokens(self) -> tuple[str, ...]:
        """The sentence's words and punctuation."""
        return self._sentences[0].tokens

    @property
    def spans(self) -> tuple[tuple[int, int], ...] | None:
        """A constituency tree's phrases, each as `tokens[start:end]`."""
        brackets = self._sentences[0].brackets
        return None if brackets is None else tuple(item[:2] for item in brackets)

    @property
    def governors(self) -> tuple[int, ...] | None:
        """In a dependency tree, the index of each token's governor, or -1 for the root."""
        return self._sentences[0].governors

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The label of each of the `spans`. A span stands there once for each label that it has."""
        sentence = self._sentences[0]
        if not sentence.labelled or sentence.brackets is None:
            return None
        return tuple(item.label for item in sentence.brackets)

    @property
    def relations(self) -> tuple[str, ...] | None:
        """Each token's relation to its governor."""
        sentence = self._sentences[0]
        return sentence.relations if sentence.labelled and sentence.governors is not None else None

    @property
    def tags(self) -> tuple[str, ...] | None:
        """Each token's predicted part of speech."""
        return _predicted_tags(self._sentences[0]) or None

    @property
    def confidences(self) -> tuple[float, ...] | None:
        """For each of the `spans` or `governors`, the probability that it is right, label too."""
        confidence = self._sentences[0].confidence
        return confidence.labelled if confidence else None

    @property
    def confidence(self) -> float | None:
        """The mean of `confidences`: the share of the tree that the parser expects to be right."""
        confidence = self._sentences[0].confidence
        return confidence.mean if confidence else None

    def span_confidence(self, start: int, end: int) -> float:
        """The probability that `tokens[start:end]` is a phrase, whether or not this tree has it."""
        if self.spans is None:
            raise SyntaxlensError("a dependency tree has no spans; ask for edge_confidence")
        chart, size = self._chart(), len(self.tokens)
        _check_index("start", start, 0, size - 1)
        _check_index("end", end, start + 1, size)
        return float(chart[start, end - 1])

    def edge_confidence(self, governor: int, dependent: int) -> float:
        """The probability of this edge, whether or not this tree has it; -1 governs the root."""
        if self.governors is None:
            raise SyntaxlensError("a constituency tree has no edges; ask for span_confidence")
        chart, size = self._chart(), len(self.tokens)
        _check_index("governor", governor, ROOT, size - 1)
        _check_index("dependent", dependent, 0, size - 1)
        if governor == dependent:
            raise SyntaxlensError("no token governs itself; for the root, give -1 as the governor")
        return float(chart[dependent, dependent if governor == ROOT else governor])

    def _chart(self) -> Any:
        sentence = self._sentences[0]
        if not sentence.labelled:
            raise SyntaxlensError(f"{NEEDS_A_PARSER}; parse with labels=True")
        if sentence.confidence is None or sentence.confidence.chart is None:
            cause = "is too long for the model; split it" if sentence.tokens else "has no tokens"
            raise SyntaxlensError(f"sentence {sentence.id} has no confidence, as it {cause}")
        return sentence.confidence.chart

    def to_dict(self) -> dict[str, Any]:
        """As in `parse --format json`."""
        sentence = self._sentences[0]
        data: dict[str, object] = {"id": sentence.id, "tokens": list(sentence.tokens)}
        data |= {"is_word": list(sentence.is_word), "notes": list(sentence.notes)}
        if self.spans is not None:
            data["spans"] = [list(span) for span in self.spans]
        if self.governors is not None:
            data |= {"governors": list(self.governors), "directed": sentence.directed}
        if sentence.labelled:
            data |= self._from_parser()
        return data

    def _from_parser(self) -> dict[str, object]:
        sure = self._sentences[0].confidence
        name = "relations" if self.labels is None else "labels"
        return {
            name: list(self.labels or self.relations or ()),
            "tags": list(self.tags) if self.tags else None,
            "confidence": round(float(sure.mean), DIGITS) if sure else None,
            "confidences": rounded(sure.labelled) if sure else None,
            "unlabelled_confidences": rounded(sure.unlabelled) if sure else None,
        }

    def __repr__(self) -> str:
        return f"<Tree {' '.join(self.tokens)!r}>"


def _check_index(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        advice = f"give a whole number from {low} to {high}, counting the tokens from 0"
        raise SyntaxlensError(f"{name} is {value!r}; {advice}")


class Trees(_Writable, Sequence[Tree]):
    """The trees of a text, one for each sentence; `description` says how they were read.

    >>> import syntaxlens as sl
    >>> trees = sl.parse("google/bert_uncased_L-2_H-128_A-2", "Cats sleep. Dogs bark.")
    >>> print(trees.to_brackets())
    (X (X Cats) (X sleep) (X .))
    (X (X Dogs) (X bark) (X .))
    """

    def __init__(
        self, sentences: Sequence[Sentence], description: str, stimuli: Stimuli | None = None
    ) -> None:
        self._sentences, self.description, self._stimuli = sentences, description, stimuli

    def least_sure_first(self) -> "Trees":
        """A parser's trees by rising `confidence`: the order in which to correct drafts."""
        return Trees(least_sure_first(self._sentences), self.description, self._stimuli)

    def __len__(self) -> int:
        return len(self._sentences)

    @overload
    def __getitem__(self, index: int) -> Tree: ...
    @overload
    def __getitem__(self, index: slice) -> "Trees": ...
    def __getitem__(self, index: int | slice) -> "Tree | Trees":
        if isinstance(index, slice):
            return Trees(self._sentences[index], self.description, self._stimuli)
        return Tree(self._sentences[index], self._stimuli)

    def __repr__(self) -> str:
        return f"<{len(self)} tree(s) from {self.description}>"
