"""Trees as LaTeX: forest for constituents, tikz-dependency for edges."""

from collections import Counter, defaultdict

from syntaxlens.draw.escaping import LATEX_FONTS, latex, visible
from syntaxlens.draw.trees import layout
from syntaxlens.trees import Sentence

# Unlabelled nodes become points. The words stand on one line, so slanted edges would cross.
_FOREST_STYLE = (
    "forked edges, for tree={l sep=2.4ex, l=0, fork sep=1.2ex}, "
    "delay={where content={}{shape=coordinate}{}}, where n children=0{tier=word}{}"
)


def tree_latex(sentence: Sentence) -> str:
    """An environment for each tree of the sentence, under a comment that names its packages."""
    layout.require_tree(sentence)
    notes = (*layout.drawn_notes(sentence), *layout.confidence_keys(sentence))
    lines = [f"% {visible(note)}" for note in notes]
    if sentence.tokens and sentence.brackets is not None:
        lines += [*_forest(sentence), ""]
    if sentence.tokens and sentence.governors is not None:
        lines += [*_dependency(sentence), ""]
    return "\n".join(lines)


def _caption(label: str, sure: str) -> str:
    """A confidence stands small and grey after the label. TikZ brings the colours."""
    return latex(label) + (rf"\,\textcolor{{gray}}{{\scriptsize {sure}}}" if sure else "")


def _forest(sentence: Sentence) -> list[str]:
    opening = defaultdict(list)
    closing: Counter[int] = Counter()
    for node in reversed(layout.token_nodes(sentence)):
        caption = _caption(node.label, node.sure)
        opening[node.start].append(f"[{{{caption}}} " if caption else "[ ")
        closing[node.end - 1] += 1
    for index, tag in enumerate(layout.drawn_tags(sentence)):
        opening[index].append(f"[{{{latex(tag)}}}, tier=tag ")
        closing[index] += 1
    leaves = (
        f"  {''.join(opening[index])}[{{{latex(token)}}}]{']' * closing[index]}"
        for index, token in enumerate(sentence.tokens)
    )
    packages = rf"% {LATEX_FONTS} \usepackage[edges]{{forest}}"
    # Without a strut, the edges run into a comma that is its own tag.
    style = _FOREST_STYLE + (r", for tree={font=\strut}" if layout.drawn_tags(sentence) else "")
    return [packages, r"\begin{forest}", f"  {style}", *leaves, r"\end{forest}"]


def _in_deptext(text: str) -> str:
    """It parts its words with \\&, so an ampersand in a word needs another spelling."""
    return latex(text).replace(r"\&", r"\char38{}")


def _dependency(sentence: Sentence) -> list[str]:
    arcs = layout.token_arcs(sentence)
    words = [_in_deptext(token) for token in sentence.tokens]
    tags = [rf"{{\scriptsize {_in_deptext(tag)}}}" for tag in layout.drawn_tags(sentence)]
    if not sentence.directed:
        marked = zip(words, layout.hubs(arcs, len(words)), strict=True)
        words = [rf"\textbf{{{word}}}" if hub else word for word, hub in marked]
    lines = [
        rf"% {LATEX_FONTS} \usepackage{{tikz-dependency}}",
        r"\begin{dependency}",
        rf"  \begin{{deptext}}[column sep={2 if sentence.confidence else 1}em]",
        *("    " + r" \& ".join(row) + r" \\" for row in (words, tags) if row),
        r"  \end{deptext}",
    ]
    for arc in arcs:
        options = [f"edge height={3 * arc.level}ex"]
        options += [] if arc.label else ["hide label"]
        options += [] if sentence.directed else ["edge style={-}"]
        ends = f"{{{arc.governor + 1}}}{{{arc.dependent + 1}}}"
        lines.append(rf"  \depedge[{', '.join(options)}]{ends}{{{_caption(arc.label, arc.sure)}}}")
    if sentence.directed:
        height = 3 * (1 + max((arc.level for arc in arcs), default=0))
        for root in layout.roots_of(sentence):
            caption = _caption("root", layout.edge_percent(sentence, root))
            lines.append(rf"  \deproot[edge height={height}ex]{{{root + 1}}}{{{caption}}}")
    return [*lines, r"\end{dependency}"]
