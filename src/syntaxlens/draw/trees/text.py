"""Trees for the terminal. Each token has a line of its own, so any length and script will do."""

from collections.abc import Sequence

from rich.cells import cell_len

from syntaxlens.draw.escaping import visible
from syntaxlens.draw.trees import layout
from syntaxlens.trees import Sentence

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOXES = " │││─╯╮┤─╰╭├─┴┬┼"  # indexed by the sum of the directions in which a line leaves the cell


class _Grid:
    """Lines that join up where they meet."""

    def __init__(self, rows: int, columns: int) -> None:
        self.cells = [[0] * columns for _ in range(rows)]

    def across(self, row: int, first: int, last: int) -> None:
        for column in range(first, last):
            self.cells[row][column] |= _RIGHT
            self.cells[row][column + 1] |= _LEFT

    def down(self, column: int, first: int, last: int) -> None:
        for row in range(first, last):
            self.cells[row][column] |= _DOWN
            self.cells[row + 1][column] |= _UP

    def letters(self) -> list[list[str]]:
        return [[_BOXES[cell] for cell in row] for row in self.cells]


def tree_text(sentence: Sentence) -> str:
    """The constituency tree, the dependency tree, or one after the other, and the notes."""
    layout.require_tree(sentence)
    parts = []
    if sentence.tokens and sentence.brackets is not None:
        parts.append(_constituency(sentence))
    if sentence.tokens and sentence.governors is not None:
        parts.append(_dependency(sentence))
    notes = [f"({visible(note)})" for note in (*sentence.notes, *layout.confidence_keys(sentence))]
    return "\n".join(["\n\n".join(parts), *notes])


def _constituency(sentence: Sentence) -> str:
    nodes = layout.token_nodes(sentence)
    # A node forks in the row of its first token, and its label stands just before the fork.
    forks = {}
    reach: dict[tuple[int, int, int], int] = {}
    for node in nodes:
        below = (reach.get((child.start, child.end, child.level), 0) for child in node.children)
        forks[node.start, node.end, node.level] = fork = max(below) + 2
        reach[node.start, node.end, node.level] = fork + cell_len(_caption(node))
    last = max(reach.values(), default=0) + 1
    grid = _Grid(len(sentence.tokens), last + 1)
    grid.across(0, 0, last)
    for node in nodes:
        column = last + 1 - forks[node.start, node.end, node.level]
        grid.down(column, node.start, node.children[-1].start)
        for child in node.children[1:]:
            grid.across(child.start, column, last)
    letters = grid.letters()
    for node in nodes:
        label = _caption(node)
        column = last + 1 - forks[node.start, node.end, node.level]
        if width := cell_len(label):
            letters[node.start][column - width : column] = [label, *[""] * (width - 1)]
    return _beside(letters, sentence.tokens, layout.drawn_tags(sentence))


def _caption(node: layout.Node) -> str:
    return visible(f"{node.label}:{node.sure}" if node.sure else node.label)


def _dependency(sentence: Sentence) -> str:
    arcs = layout.token_arcs(sentence)
    last = 2 * max((arc.level for arc in arcs), default=0)
    grid = _Grid(len(sentence.tokens), last + 1)
    for arc in arcs:
        column = last - 2 * arc.level
        grid.down(column, *arc.ends)
        for row in arc.ends:
            grid.across(row, column, last)
    # A line that only passes another must not look joined to it.
    ends = {(row, last - 2 * arc.level) for arc in arcs for row in arc.ends}
    letters = grid.letters()
    for row, line in enumerate(letters):
        for column, letter in enumerate(line):
            if letter == "┼" and (row, column) not in ends:
                line[column] = "│"
    size = len(sentence.tokens)
    relations = list(sentence.relations) if sentence.labelled else [""] * size
    for arc in arcs:
        if sentence.directed:
            letters[arc.dependent][last] = ">"
        relations[arc.dependent] = arc.label
    sure = [layout.edge_percent(sentence, token).rjust(3) for token in range(size)]
    return _beside(letters, sentence.tokens, layout.drawn_tags(sentence), relations, sure)


def _beside(letters: list[list[str]], *columns: Sequence[str]) -> str:
    """The lines of a tree, and after them each column that is not empty."""
    lines = ["".join(row) for row in letters]
    for index, column in enumerate(filter(None, columns)):
        cells = [visible(cell) for cell in column]
        width = max(map(cell_len, cells))
        for row, cell in enumerate(cells):
            lines[row] += ("  " if index else " ") + cell + " " * (width - cell_len(cell))
    return "\n".join(line.rstrip(" ") for line in lines)
