"""Single tokens: Penn's escapes, and punctuation where no tag tells."""

import re
import unicodedata

_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
_QUOTES = ("``", "''")
_PENN_ESCAPES = (
    {f"-{name}-": bracket for name, bracket in _BRACKETS.items()}
    | {f"-{name.lower()}-": bracket for name, bracket in _BRACKETS.items()}
    | {f"{mark}{name}{mark}": _BRACKETS[name] for name in ("LRB", "RRB") for mark in "*#"}
    | {r"\/": "/", r"\*": "*"}
)
# -SP- and -U+00A0- are ours: Penn has no way to write white space inside a token.
_ESCAPES = _PENN_ESCAPES | {"-SP-": " "}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)) + r"|-U\+(?!D[89A-F])([0-9A-F]{4})-")
_WRITTEN = {"(": "-LRB-", ")": "-RRB-", " ": "-SP-"}
_UNWRITABLE = re.compile(r"[()\s\x00-\x1f\x7f-\x9f]")


def unescape(token: str) -> str:
    """The token as running text has it: `-LRB-` is `(`, and two backticks are `"`."""
    if token in _QUOTES:
        return '"'
    return _ESCAPE.sub(lambda match: _ESCAPES.get(match[0]) or chr(int(match[1], 16)), token)


def with_escapes(token: str, leaf: str) -> str:
    """The token that was read from this leaf, with Penn's escapes as the leaf has them."""
    if leaf in _QUOTES:
        return leaf
    if token == unescape(leaf):
        return _ESCAPE.sub(lambda at: at[0] if at[0] in _PENN_ESCAPES else unescape(at[0]), leaf)
    # The leaf holds more than the token, such as a lemma.
    used = {ord(plain): written for written, plain in _PENN_ESCAPES.items() if written in leaf}
    return token.translate(used)


def as_atom(text: str) -> str:
    """The text without the brackets and white space that would end a label or a leaf."""
    return _UNWRITABLE.sub(_escape_character, text)


def escape(token: str) -> str:
    """The token as one leaf of a bracketed tree; `unescape` gives it back."""
    leaf = as_atom(token)
    if unescape(leaf) == token:
        return leaf
    # The token itself spells an escape.
    return re.sub(rf"[-\\`'*#]|{_UNWRITABLE.pattern}", _escape_character, token)


def _escape_character(match: re.Match[str]) -> str:
    return _WRITTEN.get(match[0]) or f"-U+{ord(match[0]):04X}-"


def is_punctuation(token: str) -> bool:
    """Whether all characters are in Unicode's category P; the backtick counts as a quote."""
    return all(unicodedata.category(character)[0] == "P" or character == "`" for character in token)
