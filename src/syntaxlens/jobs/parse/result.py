"""What `parse` gives: trees, and the formats that they are written in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, overload

from syntaxlens.corpora.treebanks.writing import to_brackets, to_conllu
from syntaxlens.draw.trees.latex import tree_latex
from syntaxlens.draw.trees.svg import trees_svg
from syntaxlens.draw.trees.text import tree_text
from syntaxlens.errors import SyntaxlensError, import_extra
from syntaxlens.trees import Sentence


class _Writable:
    _sentences: Sequence[Sentence]

    def to_brackets(self) -> str:
        """One line a sentence."""
        if any(item.brackets is None for item in self._sentences):
            raise SyntaxlensError("a dependency tree has no brackets; write it as CoNLL-U")
        return "\n".join(to_brackets(replace(item, tags=())) for item in self._sentences)

    def to_conllu(self) -> str:
        if any(item.governors is None for item in self._sentences):
            raise SyntaxlensError("CoNLL-U holds dependency trees; parse with dependencies=True")
        return "".join(f"{to_conllu(item)}\n" for item in self._sentences)

    def to_svg(self) -> str:
        return trees_svg(self._sentences)

    def to_latex(self) -> str:
        """For the packages forest and tikz-dependency."""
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
        tops = {at: tree("X", [token]) for at, token in enumerate(sentence.tokens)}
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

    >>> import syntaxlens as sl
    >>> (tree,) = sl.parse("google/bert_uncased_L-2_H-128_A-2", "Cats sleep.")
    >>> tree.tokens, tree.spans
    (('Cats', 'sleep', '.'), ((0, 3),))
    """

    def __init__(self, sentence: Sentence) -> None:
        self._sentences = (sentence,)

    @property
    def tokens(self) -> tuple[str, ...]:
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

    def to_dict(self) -> dict[str, Any]:
        """As in `parse --format json`."""
        sentence = self._sentences[0]
        data: dict[str, object] = {"id": sentence.id, "tokens": list(sentence.tokens)}
        data |= {"is_word": list(sentence.is_word), "notes": list(sentence.notes)}
        if self.spans is not None:
            data["spans"] = [list(span) for span in self.spans]
        if self.governors is not None:
            data |= {"governors": list(self.governors), "directed": sentence.directed}
        return data

    def __repr__(self) -> str:
        return f"<Tree {' '.join(self.tokens)!r}>"


class Trees(_Writable, Sequence[Tree]):
    """The trees of a text, one for each sentence; `description` says how they were read.

    >>> import syntaxlens as sl
    >>> trees = sl.parse("google/bert_uncased_L-2_H-128_A-2", "Cats sleep. Dogs bark.")
    >>> print(trees.to_brackets())
    (X (X Cats) (X sleep) (X .))
    (X (X Dogs) (X bark) (X .))
    """

    def __init__(self, sentences: Sequence[Sentence], description: str) -> None:
        self._sentences, self.description = sentences, description

    def __len__(self) -> int:
        return len(self._sentences)

    @overload
    def __getitem__(self, index: int) -> Tree: ...
    @overload
    def __getitem__(self, index: slice) -> "Trees": ...
    def __getitem__(self, index: int | slice) -> "Tree | Trees":
        if isinstance(index, slice):
            return Trees(self._sentences[index], self.description)
        return Tree(self._sentences[index])

    def __repr__(self) -> str:
        return f"<{len(self)} tree(s) from {self.description}>"
