"""Dependency trees in CoNLL-U, CoNLL-U Plus and CoNLL-X."""

import graphlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, compress
from typing import NamedTuple

from syntaxlens.corpora.limits import MAX_SENTENCE_TOKENS, TOO_MANY_TOKENS, check_tokens
from syntaxlens.corpora.tokens import unescape
from syntaxlens.corpora.treebanks.brackets import Leaf, Line
from syntaxlens.corpora.treebanks.conll_rows import (
    COLUMNS,
    RANGE,
    SENTENCE_ID,
    TEXT,
    Row,
    block_of,
    comment_value,
    is_white_space,
    row_of,
    spacing_of,
    split_block,
    surface_tokens,
)
from syntaxlens.corpora.treebanks.conventions import TreebankPart
from syntaxlens.corpora.treebanks.marks import word_of
from syntaxlens.corpora.treebanks.tags import (
    UNIVERSAL_TAGS,
    counts_as_word,
    guess_punctuation_tags,
    tags_are_informative,
)
from syntaxlens.errors import SyntaxlensError, or_fault, warn
from syntaxlens.trees import ROOT, Sentence

# The comments by which our own output says what its HEAD column is.
UNDIRECTED = "# directed = no"
NOT_A_TREE = "# tree = no"
NOTE = "# note = "

GLOBAL_COLUMNS = re.compile(r"\ufeff?#\s*global\.columns\s*=(.*)")

_NUMBER = re.compile(r"[0-9]{1,9}")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")


class Token(NamedTuple):
    """`head` counts from 1, with 0 for the root. `line` is where a fault is reported."""

    form: str
    tag: str
    head: int
    relation: str
    line: int


def read_conll(lines: Iterable[str], part: TreebankPart) -> None:
    """Add one file's sentences to `part`."""
    columns: Sequence[str] = COLUMNS
    found: list[Sentence | SyntaxlensError] = []
    records_spacing = False
    loose: list[Line] = []  # comments that an empty line parts from their sentence
    for block in _blocks(lines, part.file):
        columns = _declared_columns(block, part) or columns
        if all(line.text.startswith("#") for line in block):
            loose += block
            continue
        try:
            sentence, has_joins = _sentence(block, _still_of_use(loose, part), columns, part)
        except SyntaxlensError as fault:
            found.append(fault)
        else:
            found.append(sentence)
            records_spacing = records_spacing or has_joins
        loose = []
    _pass_over(loose, part)
    if not records_spacing:
        found = list(or_fault(lambda entry: replace(entry, space_after=()), found))
    add_dependency_trees(found, part)


def _still_of_use(comments: Sequence[Line], part: TreebankPart) -> list[str]:
    """Those for the next sentence, such as `newdoc`; none if they name a sentence of their own."""
    if any(SENTENCE_ID.match(text) or TEXT.match(text) for _, text in comments):
        _pass_over(comments, part)
        return []
    return [text for _, text in comments]


def _pass_over(comments: Sequence[Line], part: TreebankPart) -> None:
    if comments and not part.needs_trees:
        warn(f"{part.file}, line {comments[0].number}: passed over comments that have no tokens")


def _declared_columns(block: Sequence[Line], part: TreebankPart) -> list[str]:
    needed = ("ID", "FORM", "HEAD") if part.needs_trees else ("ID", "FORM")
    for number, line in block:
        if declared := GLOBAL_COLUMNS.match(line):
            columns = declared[1].upper().split()
            if missing := [name for name in needed if name not in columns]:
                problem = f"global.columns names no {' or '.join(missing)}, so there is no tree"
                advice = f"give a file with {', '.join(needed[:-1])} and {needed[-1]}"
                raise SyntaxlensError(f"{problem}; {advice}", part.file, number)
            return columns
    return []


def add_dependency_trees(found: Sequence[Sentence | SyntaxlensError], part: TreebankPart) -> None:
    """Settle which tokens are punctuation, which takes the tags of the whole file."""
    pattern = part.word_pattern()
    found = list(or_fault(lambda entry: _with_words(entry, pattern, part.dropped), found))
    tagged: Counter[Leaf] = Counter()
    for entry in found:
        if isinstance(entry, Sentence):
            tagged.update(map(Leaf, entry.tags, entry.tokens))
    tag_set = {tag for tag, _ in tagged}
    # CONJ is CCONJ's name in version 1 of Universal Dependencies.
    universal = tag_set <= UNIVERSAL_TAGS | {"_", "CONJ"}
    guess = "conllu" if universal and not _has_penn_escapes(tagged) else "conllx"
    escaped = part.choice("format", guess) == "conllx"
    if escaped:
        found = list(or_fault(_without_conll_x, found))
    tags = part.switch("tags", tags_are_informative(tagged))
    marks = tag_set & {"PUNCT"} if universal else guess_punctuation_tags(tagged)
    punctuation = part.tag_list("punctuation_tags", marks if tags else ())
    for entry in found:
        if isinstance(entry, Sentence):
            tokens = tuple(map(unescape, entry.tokens)) if escaped else entry.tokens
            if escaped and (written := part.escaped(tokens, entry.tokens)):
                entry = replace(entry, escaped=written)
            tagged_tokens = zip(entry.tags, tokens, strict=True)
            is_word = tuple(counts_as_word(*leaf, tags, punctuation) for leaf in tagged_tokens)
            entry = replace(entry, tokens=tokens, is_word=is_word, tags=entry.tags if tags else ())
        part.entries.append(entry)


def _without_conll_x(sentence: Sentence) -> Sentence:
    """Its lines without what CoNLL-U cannot hold: PHEAD, PDEPREL, and a copy of POSTAG as UPOS."""
    comments, rows = split_block(sentence.conllu)
    if comments:  # which CoNLL-X does not have
        return sentence
    if all(row.upos == row.xpos for row in rows):
        rows = [row._replace(form=unescape(row.form), upos="_") for row in rows]
    rows = [row._replace(deps="_", misc="_") if row.deps.isdecimal() else row for row in rows]
    return replace(sentence, conllu=block_of(comments, rows))


def _has_penn_escapes(tagged: Counter[Leaf]) -> bool:
    """Some corpora spell their quotes as Penn does, but then they leave brackets as they are."""
    tokens = {token for _, token in tagged}
    escaped = {leaf for leaf in tagged if unescape(leaf.text) != leaf.text}
    if {"-LRB-", "-RRB-"} <= tokens or any(t == "PUNCT" and text[0] == "-" for t, text in escaped):
        return True
    # What `parse` writes has no tag but PUNCT, and is never escaped.
    has_tags = any(tag not in ("_", "PUNCT") for tag, _ in tagged)
    return has_tags and bool(escaped) and tokens.isdisjoint('()"')


def _with_words(sentence: Sentence, pattern: str, dropped: Counter[str]) -> Sentence:
    """Each form's word. White space, which spaCy makes a token of, hands on its dependents."""
    kept = [not is_white_space(*pair) for pair in zip(sentence.tokens, sentence.tags, strict=True)]
    if pattern:
        sentence = replace(sentence, tokens=tuple(word_of(t, pattern) for t in sentence.tokens))
    if all(kept):
        return sentence
    dropped["white space tokens"] += kept.count(False)
    before, old = list(accumulate(kept, initial=0)), sentence.governors or ()
    governors = []
    for governor in compress(old, kept):
        for _ in old:  # not `while`, since the governors may form a cycle
            if governor == ROOT or kept[governor]:
                break
            governor = old[governor]
        governors.append(before[governor] if governor != ROOT and kept[governor] else ROOT)
    space_after = (
        space or kept[at + 1 : at + 2] == [False] for at, space in enumerate(sentence.space_after)
    )
    return replace(
        sentence,
        space_after=tuple(compress(space_after, kept)),
        tokens=tuple(compress(sentence.tokens, kept)),
        is_word=tuple(compress(sentence.is_word, kept)),
        tags=tuple(compress(sentence.tags, kept)),
        governors=None if sentence.governors is None else tuple(governors),
        relations=tuple(compress(sentence.relations, kept)),
    )


def _blocks(lines: Iterable[str], file: str) -> Iterator[list[Line]]:
    block: list[Line] = []
    for number, line in enumerate(lines, start=1):
        if line := line.lstrip("\ufeff").strip():
            block.append(Line(number, line))
            # Ranges, empty nodes and comments take lines too.
            if len(block) > 3 * MAX_SENTENCE_TOKENS:
                problem = f"{TOO_MANY_TOKENS}; put an empty line between sentences"
                raise SyntaxlensError(problem, file, block[0].number)
        elif block:
            yield block
            block = []
    if block:
        yield block


def _sentence(
    block: Sequence[Line], earlier: Sequence[str], columns: Sequence[str], part: TreebankPart
) -> tuple[Sentence, bool]:
    """The sentence, and whether two of its tokens touch. earlier: comments above the block."""
    comments = [text for _, text in block if text.startswith("#")]
    rows, words = _rows(block, columns, part)
    first = block[0].number
    if all(row.head != "_" for row in words.values()):
        tokens = [
            Token(row.form, row.tag, int(row.head), row.deprel.strip(), number)
            for number, row in words.items()
        ]
        sentence = dependency_tree(tokens, part.file, first, cycles=NOT_A_TREE in comments)
    else:
        forms = tuple(row.form for row in words.values())
        check_tokens(forms, part.file, first)
        tags = tuple(row.tag for row in words.values())
        sentence = Sentence("", forms, (True,) * len(forms), tags, file=part.file, line=first)
    surface = surface_tokens(rows, comment_value(TEXT, comments))
    kept = [*earlier, *comments]
    if tuple(columns) != COLUMNS:  # the rows now have the usual ten
        kept = [line for line in kept if not GLOBAL_COLUMNS.match(line)]
    sentence = replace(
        sentence,
        id=comment_value(SENTENCE_ID, comments),
        directed=UNDIRECTED not in comments,
        notes=tuple(line.removeprefix(NOTE) for line in comments if line.startswith(NOTE)),
        space_after=spacing_of(sentence.tokens, surface),
        conllu=block_of(kept, rows),
    )
    return sentence, not all(token.space_after for token in surface)


def _rows(
    block: Sequence[Line], columns: Sequence[str], part: TreebankPart
) -> tuple[list[Row], dict[int, Row]]:
    """All rows, and those of words by their line."""
    rows: list[Row] = []
    words: dict[int, Row] = {}
    for number, line in block:
        if line.startswith("#"):
            continue
        cells = line.split("\t") if "\t" in line else line.split()
        named = dict(zip(columns, (cell.strip(" ") or cell[:1] for cell in cells), strict=False))
        rows.append(row_of(named))
        if RANGE.fullmatch(rows[-1].id):
            part.dropped["multiword ranges"] += 1
        elif _EMPTY_NODE.fullmatch(rows[-1].id):
            part.dropped["empty nodes"] += 1
        elif problem := (
            _width_problem(len(cells), columns, "\t" in line)
            or _row_problem(named, columns, len(words) + 1, part.needs_trees)
        ):
            raise SyntaxlensError(problem, part.file, number)
        else:
            words[number] = rows[-1]
    return rows, words


def _width_problem(width: int, columns: Sequence[str], tabbed: bool) -> str:
    plain = columns is COLUMNS
    # CoNLL-X files often leave out their last two columns.
    if width == len(columns) or (plain and width == 8):
        return ""
    due = "CoNLL-U and CoNLL-X have 10" if plain else f"global.columns names {len(columns)}"
    return f"a token's line has {width} columns; {due}{'' if tabbed else ', parted by tabs'}"


def _row_problem(
    row: Mapping[str, str], columns: Sequence[str], expected_id: int, needs_tree: bool
) -> str:
    def column(name: str) -> str:
        return f"{name} (column {columns.index(name) + 1})"

    if row["ID"] != str(expected_id):
        cure = "put an empty line between sentences" if row["ID"] == "1" else "mend it"
        return f"{column('ID')} is {row['ID'][:30]!r} where {expected_id} is due; {cure}"
    if not row["FORM"]:
        return f"{column('FORM')} is empty; mend it"
    if row.get("HEAD", "_") == "_":
        advice = "annotate it (`parse --labels --dependencies` makes a draft)"
        return (
            f"{column('HEAD')} is '_', so this sentence has no tree; {advice}" if needs_tree else ""
        )
    if not _NUMBER.fullmatch(row["HEAD"]):
        return f"{column('HEAD')} is {row['HEAD'][:30]!r}, not a token's number; mend it"
    return ""


def dependency_tree(tokens: Sequence[Token], file: str, line: int, *, cycles: bool) -> Sentence:
    """A checked sentence, without an id, and with every token still counted as a word."""
    for token in tokens:
        if token.head > len(tokens):
            problem = f"HEAD is {token.head}, but the sentence has {len(tokens)} tokens; mend it"
            raise SyntaxlensError(problem, file, token.line)
    governors = tuple(token.head - 1 for token in tokens)
    if not cycles and (cycle := find_cycle(governors)):
        ids = ", ".join(str(index + 1) for index in cycle[:10])
        problem = f"the HEAD column has a cycle (through ID {ids}); mend it"
        raise SyntaxlensError(problem, file, tokens[cycle[0]].line)
    forms = tuple(token.form for token in tokens)
    check_tokens(forms, file, line)
    tags, relations = tuple(t.tag for t in tokens), tuple(t.relation for t in tokens)
    is_word = (True,) * len(tokens)
    return Sentence("", forms, is_word, tags, None, governors, relations, file=file, line=line)


def find_cycle(governors: Sequence[int]) -> list[int]:
    """The tokens of a cycle, or none if every token leads to the root."""
    try:
        graphlib.TopologicalSorter({token: [up] for token, up in enumerate(governors)}).prepare()
    except graphlib.CycleError as error:
        return sorted(set(error.args[1]))
    return []
