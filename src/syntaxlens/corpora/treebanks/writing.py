"""Sentences as Penn-style brackets and as CoNLL-U."""

import re
from collections import Counter

from syntaxlens.corpora.tokens import as_atom, escape
from syntaxlens.corpora.treebanks.conll import NOT_A_TREE, NOTE, UNDIRECTED, find_cycle
from syntaxlens.corpora.treebanks.tags import UNIVERSAL_TAGS
from syntaxlens.trees import ROOT, Bracket, Sentence

# Tabs and line breaks end a field, and to the `conllu` library so do two spaces.
_FIELD_BREAK = re.compile(r"[ \x00-\x1f\x7f-\x9f\u2028\u2029]+")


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
        # NLTK takes a backslash before a bracket for an escape.
        leaf = f"{escape(token)} " if token.endswith("\\") else escape(token)
        leaves.append(f"{openings[index]}({tag or 'X'} {leaf}){')' * closings[index]}")
    return " ".join(leaves)


def to_conllu(sentence: Sentence) -> str:
    """One sentence's lines, each ended by a line feed; `print` adds the empty line that follows.

    Governors that form no tree are written as they are, under a comment that says so.
    """
    forms = [_field(token) for token in sentence.tokens]
    governors = sentence.governors
    lines = [f"# sent_id = {_field(sentence.id)}", f"# text = {' '.join(forms)}".rstrip(" ")]
    if not sentence.directed:
        lines.append(UNDIRECTED)
    if governors and find_cycle(governors):
        lines.append(NOT_A_TREE)
    lines += [NOTE + _field(note) for note in sentence.notes]
    for index, form in enumerate(forms):
        tag = _field(sentence.tags[index]) if sentence.tags else "_"
        upos, xpos = (tag, "_") if tag in UNIVERSAL_TAGS else ("_", tag)
        if not sentence.is_word[index]:
            upos = "PUNCT"
        head = relation = "_"
        if governors is not None:
            head, relation = str(governors[index] + 1), _relation(sentence, index, governors[index])
        row = (str(index + 1), form, "_", upos, xpos, "_", head, relation, "_", "_")
        lines.append("\t".join(row))
    return "".join(f"{line}\n" for line in lines)


def _relation(sentence: Sentence, index: int, governor: int) -> str:
    if sentence.relations:
        return _field(sentence.relations[index])
    if governor == ROOT:
        return "root"
    return "dep" if sentence.is_word[index] else "punct"


def _field(text: str) -> str:
    return _FIELD_BREAK.sub(" ", text).strip(" ") or "_"
