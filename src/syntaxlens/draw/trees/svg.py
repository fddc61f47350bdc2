"""Trees as SVG: one above the words and, to compare it with, another hanging below them.

Spans, edges and words carry `data-tokens`, by which a page links them to an attention matrix.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from syntaxlens.draw import svg
from syntaxlens.draw.colours import BLUE, INK, MUTED, PAPER, VERMILION
from syntaxlens.draw.trees import emphasis, layout
from syntaxlens.draw.trees.layout import Arc, Node
from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import Sentence

_WORD, _LABEL, _SURE, _KEY = 14, 10, 8, 11  # font sizes
_MARGIN, _GAP = 10, 12
_CLEAR = 12  # from the middle of the row of words to the foot of a tree
_TAG_ROW = 14  # the height of the parts of speech, under the words
_ABOVE, _BELOW = -1, 1

# Dashes tell the marks apart in print. "plain" is not compared, or not scored.
_MARKS = {
    "plain": f'stroke="{INK}"',
    "unscored": f'stroke="{MUTED}" stroke-width=".8"',
    "right": f'stroke="{BLUE}" stroke-width="2"',
    "wrong": f'stroke="{VERMILION}" stroke-dasharray="5 3"',
    "missed": f'stroke="{INK}" stroke-dasharray="1.5 2.5"',
}

Marker = Callable[[int, int], str]


@dataclass(frozen=True)
class _Row:
    """The words' places. `indices` are their positions among the sentence's tokens."""

    words: Sequence[str]
    indices: Sequence[int]
    centres: Sequence[float]
    widths: Sequence[float]
    width: float
    mirrored: bool
    tags: Sequence[str]


@dataclass(frozen=True)
class _Half:
    """A tree on one side of the words, whose middle is at y = 0."""

    body: str = ""
    height: float = _CLEAR


def tree_svg(sentence: Sentence, gold: Sentence | None = None, chosen: str = "") -> str:
    """Draw a sentence's tree.

    With `gold`, only words are drawn, as only they are scored, and the gold tree hangs below.
    Without, a sentence that has both kinds of tree gives Mareček and Rosa's Figure 2.
    chosen: a phrase label or a relation, which stands out wherever a tree has it.
    """
    drawing = _alone(sentence, chosen) if gold is None else _against(sentence, gold, chosen)
    return drawing.to_svg("tree", f"Tree of: {' '.join(sentence.tokens)}")


def trees_svg(sentences: Iterable[Sentence]) -> str:
    """Several sentences' trees in one picture, one under the other."""
    return svg.stack(map(_alone, sentences)).to_svg("tree", "Trees")


def _alone(sentence: Sentence, chosen: str = "") -> svg.Drawing:
    layout.require_tree(sentence)
    length = len(sentence.tokens)
    nodes = [] if sentence.brackets is None else layout.token_nodes(sentence)
    arcs = layout.token_arcs(sentence)
    nodes, arcs = layout.with_chosen(nodes, chosen), layout.with_chosen(arcs, chosen)
    roots = {root: layout.edge_percent(sentence, root) for root in layout.roots_of(sentence)}
    stems = [Node(root, root + 1, "root", sure=sure) for root, sure in roots.items() if sure]
    row = _place(sentence.tokens, range(length), nodes + stems, arcs, layout.drawn_tags(sentence))
    side = _BELOW if nodes else _ABOVE
    edges = _draw_arcs(arcs, row, side, _plain, sentence.directed, roots)
    halves = (_draw_nodes(nodes, row, _ABOVE, _plain), edges) if nodes else (edges, _Half())
    bold = layout.hubs(arcs, length) if nodes or not sentence.directed else []
    remarks = (["Bold: three edges or more"] if any(bold) else []) + layout.drawn_notes(sentence)
    remarks += [key.capitalize() for key in layout.confidence_keys(sentence)]
    keys = [_key((), remark) for remark in remarks] + emphasis.keys([*nodes, *arcs], chosen)
    return _assemble(row, *halves, bold, keys)


def _against(sentence: Sentence, gold: Sentence, chosen: str) -> svg.Drawing:
    words, length = sentence.words, len(sentence.words)
    has_spans = None not in (gold.brackets, sentence.brackets)
    has_edges = None not in (gold.governors, sentence.governors)
    if len(gold.words) != length or not (has_spans or has_edges):
        problem = f"sentence {sentence.id} cannot be drawn against gold sentence {gold.id}"
        raise SyntaxlensError(f"{problem}; give two trees of one kind over the same words")
    indices = [index for index, is_word in enumerate(sentence.is_word) if is_word]
    is_labelled = sentence.labelled or sentence.confidence is not None
    if has_spans:
        ours = layout.with_chosen(layout.word_nodes(sentence), chosen)
        theirs = layout.with_chosen(layout.phrase_nodes(gold.word_brackets(), length), chosen)
        stressed = emphasis.keys(ours + theirs, chosen)
        row = _place(words, indices, theirs + ours, [])
        above = _draw_nodes(ours, row, _ABOVE, _span_marker(theirs, length, "wrong"))
        below = _draw_nodes(theirs, row, _BELOW, _span_marker(ours, length, "missed"))
    else:
        found = layout.word_arcs(sentence)
        if not is_labelled:
            found = [replace(arc, label="") for arc in found]
        found = layout.with_chosen(found, chosen)
        wanted = layout.with_chosen(layout.stacked_arcs(gold.word_edges(), length), chosen)
        stressed = emphasis.keys(found + wanted, chosen)
        directed = sentence.directed and gold.directed
        row = _place(words, indices, [], wanted + found)
        above = _draw_arcs(found, row, _ABOVE, _edge_marker(wanted, directed, "wrong"), directed)
        marker = _edge_marker(found, directed, "missed")
        below = _draw_arcs(wanted, row, _BELOW, marker, gold.directed)
    keys = [_key(("right", "wrong", "missed"), "Predicted above, gold below")]
    if is_labelled:
        keys.append(_key((), "The lines compare the trees without their labels"))
    keys += [_key((), note) for note in layout.drawn_notes(sentence)]
    return _assemble(row, above, below, [], keys + stressed)


def _plain(_first: int, _second: int) -> str:
    return "plain"


def _span_marker(other: Iterable[Node], length: int, fault: str) -> Marker:
    spans = {(node.start, node.end) for node in other}

    def mark(start: int, end: int) -> str:
        if end - start in (1, length):
            return "unscored"
        return "right" if (start, end) in spans else fault

    return mark


def _edge_marker(other: Sequence[Arc], directed: bool, fault: str) -> Marker:
    edges = {(arc.governor, arc.dependent) for arc in other}
    if not directed:
        edges |= {(arc.dependent, arc.governor) for arc in other}
    return lambda governor, dependent: "right" if (governor, dependent) in edges else fault


def _place(
    words: Sequence[str],
    indices: Sequence[int],
    nodes: Iterable[Node],
    arcs: Iterable[Arc],
    tags: Sequence[str] = (),
) -> _Row:
    """Give each word room for itself and for the labels that stand over it."""
    widths = [max(16.0, 1.05 * svg.text_width(word, _WORD)) for word in words]
    for index, tag in enumerate(tags):
        widths[index] = max(widths[index], svg.text_width(tag, _LABEL))
    for node in nodes:
        if (lack := _caption_width(node) - sum(widths[node.start : node.end])) > 0:
            widths[node.start] += lack
    gaps = [float(_GAP)] * len(words)
    for arc in arcs:
        left, right = arc.ends
        room = sum(widths[left : right + 1]) + sum(gaps[left:right])
        room -= 0.7 * (widths[left] + widths[right])
        gaps[left] += max(0, _caption_width(arc) + 12 - room) if arc.label else 0
    starts = list(accumulate(map(sum, zip(widths, gaps, strict=True)), initial=float(_MARGIN)))
    width = starts[-1] - _GAP + _MARGIN
    centres = [start + own / 2 for start, own in zip(starts, widths, strict=False)]
    mirrored = svg.right_to_left(words)
    if mirrored:
        centres = [width - centre for centre in centres]
    return _Row(words, indices, centres, widths, width, mirrored, tags)


def _step(levels: int, labelled: bool) -> float:
    """The height of a level: deep trees get flatter, as far as their labels allow."""
    return max(17 if labelled else 7, min(22 if labelled else 18, 260 // max(levels, 1)))


def _draw_nodes(nodes: Sequence[Node], row: _Row, side: int, marker: Marker) -> _Half:
    levels = nodes[-1].level if nodes else 0
    step = _step(levels, any(node.label for node in nodes))
    places = {(index, index + 1, 0): x for index, x in enumerate(row.centres)}
    lines, labels = [], []
    for node in nodes:
        y = side * (_CLEAR + step * node.level)
        feet = [
            (places[child.start, child.end, child.level], side * (_CLEAR + step * child.level))
            for child in node.children
        ]
        places[node.start, node.end, node.level] = x = (feet[0][0] + feet[-1][0]) / 2
        path = _bridge(feet[0], feet[-1], y)
        path += "".join(f"M{foot:.0f} {base:.0f}V{y:.0f}" for foot, base in feet[1:-1])
        tokens = f"{row.indices[node.start]}-{row.indices[node.end - 1]}"
        lines.append(_line(node, path, marker(node.start, node.end), tokens))
        labels.append(_caption(node, x, y))
    return _Half(_layer(lines, labels), _CLEAR + step * levels + 6)


def _draw_arcs(
    arcs: Sequence[Arc],
    row: _Row,
    side: int,
    marker: Marker,
    directed: bool,
    roots: Mapping[int, str] | None = None,
) -> _Half:
    """roots: each with its confidence as it is shown."""
    roots = roots if roots and directed else {}
    levels = max((arc.level for arc in arcs), default=0) + (1 if roots else 0)
    step = _step(levels, any(arc.label for arc in arcs))
    stems = [Arc(root, root, "root", levels, sure) for root, sure in roots.items()]
    feet = _feet([*arcs, *stems], row)
    base = side * _CLEAR
    lines, labels = [], []
    for arc in (*arcs, *stems):
        y = base + side * step * arc.level
        tail, tip = feet[arc, arc.governor], feet[arc, arc.dependent]
        path = _bridge((tail, base), (tip, base), y)
        arrow = f"M{tip - 3:.0f} {base + 5 * side}l3 {-5 * side}l3 {5 * side}" if directed else ""
        tokens = f"{row.indices[arc.governor]} {row.indices[arc.dependent]}"
        lines.append(_line(arc, path, marker(arc.governor, arc.dependent), tokens, arrow))
        labels.append(_caption(arc, (tail + tip) / 2, y))
    return _Half(_layer(lines, labels), _CLEAR + step * levels + (6 if levels else 0))


def _feet(arcs: Iterable[Arc], row: _Row) -> dict[tuple[Arc, int], float]:
    """Spread the arcs that meet at a word along it, the highest in the middle, so none cross."""
    meeting = defaultdict(list)
    for arc in arcs:
        for word in set(arc.ends):
            leaves = (arc.ends[1] > word) - (arc.ends[0] < word)
            meeting[word].append(((leaves, -leaves * arc.level), arc))
    feet = {}
    for word, ranked in meeting.items():
        room = min(7.0, row.widths[word] / len(ranked))
        # Too many to tell apart, as at the centre of a star, share one trunk.
        spacing = 0 if room < 2.5 else -room if row.mirrored else room
        for rank, (_, arc) in enumerate(sorted(ranked, key=lambda pair: pair[0])):
            feet[arc, word] = row.centres[word] + spacing * (rank - (len(ranked) - 1) / 2)
    return feet


def _bridge(first: tuple[float, float], last: tuple[float, float], y: float) -> str:
    """Up from one foot, across at `y` with round corners, and down to the other."""
    (left, left_base), (right, right_base) = sorted((first, last))
    if left == right:
        return f"M{left:.0f} {left_base:.0f}V{y:.0f}"
    bend = 5 if y < 0 else -5
    up = f"M{left:.0f} {left_base:.0f}V{y + bend:.0f}q0 {-bend} 5 {-bend}"
    return f"{up}H{right - 5:.0f}q5 0 5 {bend}V{right_base:.0f}"


def _line(item: Node | Arc, path: str, mark: str, tokens: str, arrow: str = "") -> str:
    head = f'<path d="{arrow}" stroke-dasharray="none"/>' if arrow else ""
    look = _MARKS[mark] + emphasis.fading(item.sure)
    line = f'<g class="{mark}" data-tokens="{tokens}" {look}><path d="{path}"/>{head}</g>'
    return emphasis.halo(path) + line if item.chosen else line


def _caption_width(item: Node | Arc) -> float:
    sure = svg.text_width(item.sure, _SURE) + 2 if item.sure else 0
    return svg.text_width(item.label, _LABEL) + sure


def _caption(item: Node | Arc, x: float, y: float) -> str:
    """The label on a patch of paper. A confidence follows it, small, and shades the patch."""
    if not item.label:
        return ""
    width = _caption_width(item) + 4
    box = f'x="{x - width / 2:.0f}" y="{y - 6:.0f}" width="{width:.0f}" height="12"'
    patch = f'<rect class="paper" {box} fill="{PAPER}"/>'
    if not item.sure:
        return patch + svg.text(item.label, x, y + 3.5)
    border = x - width / 2 + 2 + svg.text_width(item.label, _LABEL)
    small = f'text-anchor="start" font-size="{_SURE}"'
    label = svg.text(item.label, border, y + 3.5, 'text-anchor="end"')
    sure = svg.text(item.sure, border + 2, y + 3.5, small)
    return patch + emphasis.shade(item.sure, box) + label + sure


def _layer(lines: Sequence[str], labels: Iterable[str]) -> str:
    """The longest lines go first, so that a pointer finds the shorter ones on top of them."""
    strokes = f'<g fill="none" stroke-width="1.3">{"".join(reversed(lines))}</g>'
    return f'{strokes}<g font-size="{_LABEL}">{"".join(labels)}</g>'


def _key(marks: Sequence[str], remark: str) -> svg.Drawing:
    """A line under the tree: a sample of each mark, then a remark."""
    parts, x = [], float(_MARGIN)
    for mark in marks:
        parts.append(f'<path class="{mark}" d="M{x:.0f} 7h21" {_MARKS[mark]}/>')
        parts.append(svg.text(mark, x + 26, 11))
        x += 38 + svg.text_width(mark, _KEY)
    parts.append(svg.text(remark, x, 11))
    body = f'<g class="key" font-size="{_KEY}" fill="{MUTED}">{"".join(parts)}</g>'
    return svg.Drawing(body, x + svg.text_width(remark, _KEY) + _MARGIN, 18)


def _assemble(
    row: _Row, above: _Half, below: _Half, bold: Sequence[bool], keys: Iterable[svg.Drawing]
) -> svg.Drawing:
    words = []
    for place, (word, index, x) in enumerate(zip(row.words, row.indices, row.centres, strict=True)):
        look = ' class="hub" font-weight="bold"' if bold and bold[place] else ""
        look += ' direction="rtl"' if row.mirrored else ""
        words.append(svg.text(word, x, 5, f'data-tokens="{index}-{index}"{look}'))
    placed = f'transform="translate(0 {_MARGIN + above.height:.0f})" text-anchor="middle"'
    written = f'<g class="words" font-size="{_WORD}">{"".join(words)}</g>'
    height = above.height + below.height + 2 * _MARGIN
    if row.tags:
        tagged = zip(row.tags, row.centres, strict=True)
        tags = "".join(svg.text(tag, x, 5 + _TAG_ROW) for tag, x in tagged)
        written += f'<g class="key" font-size="{_LABEL}" fill="{MUTED}">{tags}</g>'
        height += _TAG_ROW
    body = f"<g {placed}>{above.body}{below.body}{written}</g>"
    parts = [svg.Drawing(body, row.width, height), *keys]
    if row.mirrored:  # the reader starts at the right, so the key belongs there
        parts = [_flush_right(part, max(other.width for other in parts)) for part in parts]
    return svg.stack(parts)


def _flush_right(drawing: svg.Drawing, width: float) -> svg.Drawing:
    body = f'<g transform="translate({width - drawing.width:.0f} 0)">{drawing.body}</g>'
    return svg.Drawing(body, width, drawing.height)
