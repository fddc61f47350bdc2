"""From bracketed trees to sentences."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from syntaxlens.corpora.limits import check_tokens
from syntaxlens.corpora.tokens import is_punctuation
from syntaxlens.corpora.treebanks.brackets import WRAPPERS, RawTree, WrittenTree, build_tree
from syntaxlens.corpora.treebanks.conventions import TreebankPart
from syntaxlens.corpora.treebanks.dialects import (
    Dialect,
    categorised_leaves,
    category_of,
    guess_dialect,
    has_labels,
    is_empty,
    token_of,
)
from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import Bracket, Sentence


def read_constituency(raw_trees: Iterable[RawTree | SyntaxlensError], part: TreebankPart) -> None:
    """Guess the dialect of one file's trees, and add their sentences to `part`."""
    found = list(raw_trees)
    part.conventions["format"] = "brackets"
    labelled = part.switch("labels", has_labels(t for t in found if isinstance(t, RawTree)))
    trees: list[WrittenTree | SyntaxlensError] = []
    for raw in found:
        try:
            trees.append(build_tree(raw, labelled, part.file) if isinstance(raw, RawTree) else raw)
        except SyntaxlensError as fault:
            trees.append(fault)
    dialect = guess_dialect([tree for tree in trees if isinstance(tree, WrittenTree)], part)
    for tree in trees:
        try:
            part.entries.append(
                _sentence(tree, dialect, part) if isinstance(tree, WrittenTree) else tree
            )
        except SyntaxlensError as fault:
            part.entries.append(fault)


def _sentence(tree: WrittenTree, dialect: Dialect, part: TreebankPart) -> Sentence:
    own_id = ""
    kept, tokens, tags = [], [], []
    for tag, text in categorised_leaves(tree, dialect.markup_tags):
        kept.append(False)
        if tag in dialect.markup_tags:
            part.dropped[f"{tag} nodes"] += 1
            own_id = text if tag == "ID" else own_id
        elif is_empty(tag, text, dialect):
            part.dropped["empty elements"] += 1
        else:
            kept[-1] = True
            tokens.append(token_of(text, dialect, part.dropped))
            tags.append(tag)
    is_word = [
        tag not in dialect.punctuation_tags if tag and dialect.tags else not is_punctuation(token)
        for tag, token in zip(tags, tokens, strict=True)
    ]
    check_tokens(tokens, part.file, tree.line)
    before = list(accumulate(kept, initial=0))
    brackets = [
        Bracket(before[start], before[end], category_of(label))
        for start, end, label in tree.phrases
        if before[end] > before[start]
    ]
    return Sentence(
        id=own_id,
        tokens=tuple(tokens),
        is_word=tuple(is_word),
        tags=tuple(tags) if dialect.tags else (),
        brackets=_without_wrapper(brackets, is_word),
        file=part.file,
        line=tree.line,
    )


def _without_wrapper(brackets: list[Bracket], is_word: Sequence[bool]) -> tuple[Bracket, ...]:
    """Remove ROOT, TOP or a label-less bracket, unless nothing else holds the words together.

    Punctuation that hangs from the wrapper moves into the phrase below it.
    """
    words = [index for index, word in enumerate(is_word) if word] or [0, len(is_word) - 1]
    spanning = [
        index
        for index, (start, end, _) in enumerate(brackets)
        if start <= words[0] <= words[-1] < end
    ]
    if spanning and brackets[0].label in WRAPPERS:
        top = next((index for index in spanning if brackets[index].label not in WRAPPERS), 0)
        removed = {index for index in spanning if index <= top or not top}
        rest = [bracket for index, bracket in enumerate(brackets) if index not in removed]
        brackets = [Bracket(0, len(is_word), brackets[top].label), *rest]
    return tuple(bracket if bracket.label else bracket._replace(label="X") for bracket in brackets)
