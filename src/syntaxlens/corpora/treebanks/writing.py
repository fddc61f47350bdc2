"""Sentences as Penn-style brackets and as CoNLL-U."""

import re
from collections import Counter
from collections.abc import Sequence

from syntaxlens.corpora.spacing import joined
from syntaxlens.corpora.tokens import as_atom, escape
from syntaxlens.corpora.treebanks.conll import NOT_A_TREE, NOTE, UNDIRECTED, find_cycle
from syntaxlens.corpora.treebanks.conll_rows import (
    NO_SPACE,
    SENTENCE_ID,
    TEXT,
    Row,
    block_of,
    is_white_space,
    split_block,
    surface_tokens,
)
from syntaxlens.corpora.treebanks.tags import UNIVERSAL_TAGS
from syntaxlens.trees import POINTERS, ROOTING, TOO_LONG, Bracket, Sentence

# Tabs and line breaks end a field, and to the `conllu` library so do two spaces.
_FIELD_BREAK = re.compile(r"[ \x00-\x1f\x7f-\x9f\u2028\u2029]+")
_LINE_BREAK = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")

_MEAN_CONFIDENCE = "# parse_confidence = "
_EDGE_CONFIDENCE, _HEAD_CONFIDENCE = "EdgeConfidence=", "HeadConfidence="
# What an earlier parse of ours said about its tree.
_OWN_COMMENTS = {UNDIRECTED, NOT_A_TREE, *(NOTE + note for note in (TOO_LONG, ROOTING, POINTERS))}


def to_brackets(sentence: Sentence) -> str:
    """One line, `(X (X the) (X cat))`; empty if there is no token. Tags are written if known."""
    length = len(sentence.tokens)
    if not length:
        return ""
    brackets = list(sentence.brackets or ())
    if not brackets or brackets[0].start != 0 or brackets[0].end != length:
        brackets.insert(0, Bracket(0, length))
    openings = [""] * length
    for start, _, label in brackets:
        openings[start] += f"({as_atom(label)} "
    closings = Counter(end - 1 for _, end, _ in brackets)
    leaves = []
    for index, token in enumerate(sentence.tokens):
        tag = as_atom(sentence.tags[index]) if sentence.tags else ""
        written = sentence.model_tokens[index]
        leaf = escape(token) if written == token else as_atom(written)
        if token.endswith("\\"):  # NLTK takes a backslash before a bracket for an escape
            leaf += " "
        leaves.append(f"{openings[index]}({tag or 'X'} {leaf}){')' * closings[index]}")
    return " ".join(leaves)


def unparsed_conllu(tokens: Sequence[str], space_after: Sequence[bool], text: str = "") -> str:
    """The lines of tokens that have no tree yet. text: as written, if more is known of it."""
    forms = [_field(token) for token in tokens]
    spaces = space_after or [True] * len(forms)
    if not text or forms != list(tokens):
        text = joined(forms, spaces)
    rows = (
        Row(str(at + 1), form, misc="_" if spaces[at] else NO_SPACE)
        for at, form in enumerate(forms)
    )
    return block_of([f"# text = {_LINE_BREAK.sub(' ', text)}"], rows)


def to_conllu(sentence: Sentence) -> str:
    """One sentence's lines, each ended by a line feed; `print` adds the empty line that follows.

    Of lines that it came with, only HEAD, DEPREL, missing tags and our own remarks change.
    Governors that form no tree are written as they are, under a comment that says so.
    """
    if not sentence.tokens:
        return ""
    given = sentence.conllu or unparsed_conllu(sentence.tokens, sentence.space_after)
    comments, rows = split_block(given)
    words = [at for at, row in enumerate(rows) if row.id.isdecimal()]
    spaces = [at for at in words if sentence.conllu and is_white_space(rows[at].form, rows[at].tag)]
    places = sorted(set(words) - set(spaces))
    ids = [*(rows[at].id for at in places), "0"]  # so that ROOT, which is -1, gives 0
    relations = sentence.relations or sentence.plain_relations()
    for token, at in enumerate(places):
        row = _with_confidence(_with_tag(rows[at], sentence, token), sentence, token)
        if sentence.governors is not None:
            row = row._replace(head=ids[sentence.governors[token]], deprel=_field(relations[token]))
        rows[at] = row
    for at in spaces:
        before = max((place for place in places if place < at), default=places[0])
        rows[at] = rows[at]._replace(head=rows[before].id, deprel="dep")
    return block_of(_comments(sentence, comments, rows), rows)


def has_enhanced_graph(sentence: Sentence) -> bool:
    """Whether its lines fill DEPS, which nothing here predicts."""
    return any(row.deps != "_" for row in split_block(sentence.conllu)[1])


def is_partly_annotated(sentences: Sequence[Sentence]) -> bool:
    """Whether their lines fill some HEADs and leave others open."""
    rows = (row for item in sentences for row in split_block(item.conllu)[1])
    has_open = any(item.conllu and item.governors is None for item in sentences)
    return has_open and any(row.head.isdecimal() for row in rows)


def _comments(sentence: Sentence, given: Sequence[str], rows: Sequence[Row]) -> list[str]:
    lines = [
        line
        for line in given
        if line not in _OWN_COMMENTS and not line.startswith(_MEAN_CONFIDENCE)
    ]
    if not any(map(TEXT.match, lines)):
        surface = surface_tokens(rows)
        text = joined((item.form for item in surface), (item.space_after for item in surface))
        lines.append(f"# text = {text.strip()}")
    if not any(map(SENTENCE_ID.match, lines)):
        name = re.sub(r"[\s/]", "_", _field(sentence.id))  # as the format allows neither
        text_at = next(at for at, line in enumerate(lines) if TEXT.match(line))
        lines.insert(text_at, f"# sent_id = {name}")
    if not sentence.directed:
        lines.append(UNDIRECTED)
    if sentence.governors and find_cycle(sentence.governors):
        lines.append(NOT_A_TREE)
    notes = (NOTE + _field(note) for note in sentence.notes)
    lines += [note for note in notes if note not in lines]
    if sentence.confidence:
        lines.append(f"{_MEAN_CONFIDENCE}{sentence.confidence.mean:.3f}")
    return lines


def _with_tag(row: Row, sentence: Sentence, token: int) -> Row:
    """Fill in what is `_`. Punctuation is guessed only where no parser has tagged the token."""
    tag = _field(sentence.tags[token]) if sentence.tags else "_"
    upos, xpos = (tag, "_") if tag in UNIVERSAL_TAGS else ("_", tag)
    if sentence.conllu and tag == row.upos:
        xpos = "_"
    if not sentence.is_word[token] and (tag == "_" or not sentence.labelled):
        upos = "PUNCT"
    elif sentence.labelled and tag == "_" == row.xpos:
        upos = "X"  # valid CoNLL-U has no word without a part of speech
    return row._replace(
        upos=upos if row.upos == "_" else row.upos, xpos=xpos if row.xpos == "_" else row.xpos
    )


def _with_confidence(row: Row, sentence: Sentence, token: int) -> Row:
    own = (_EDGE_CONFIDENCE, _HEAD_CONFIDENCE)
    remarks = [remark for remark in row.remarks if not remark.startswith(own)]
    if sure := sentence.confidence:
        remarks.append(f"{_EDGE_CONFIDENCE}{sure.labelled[token]:.3f}")
        remarks.append(f"{_HEAD_CONFIDENCE}{sure.unlabelled[token]:.3f}")
    return row._replace(misc="|".join(remarks) or "_")


def _field(text: str) -> str:
    return _FIELD_BREAK.sub(" ", text).strip(" ") or "_"
