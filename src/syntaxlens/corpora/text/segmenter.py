"""Splitting a line of raw text into sentences and words, in the manner of the Penn Treebank."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from syntaxlens.corpora.limits import MAX_SENTENCE_TOKENS, MAX_TOKEN_LENGTH

# Abbreviations that something must follow, so that they never end a sentence.
_TITLES = re.compile(
    r"Mr|Mrs|Ms|Messrs|[Dd]rs?|[Pp]rof|Rev|Fr|Hon|Pres|Gov|Sen|Rep|Gen|Col|Capt|Lt|Sgt|Adm|St|Mt|"
    r"Ft|Mme|Mlle|P\.S|Mio|Mrd|Sra|Hr|Suppl?|[Vv]s|[Cc]f|viz|e\.g|i\.e|approx|ca|bzw|"
    r"[Vv]gl|z\.B|d\.h"
)
# These end a sentence only before a word that is likely to start one.
_ABBREVIATIONS = re.compile(
    r"Inc|Corp|Co|Ltd|Bros|Jr|Sr|Ave|Blvd|Rd|Dept|Univ|Jan|Feb|Apr|Aug|Sept?|Oct|Nov|Dec|Calif|"
    r"etc|al|usw|Ph\.D|(?:[^\W\d_]\.)+[^\W\d_]"
)
_BEFORE_NUMBERS = re.compile(
    r"no|nos|nr|figs?|eqn?s?|vols?|ch|chap|sect?|tab|tbl|refs?|thm|def|alg|app|ex|para|art|ext|pp?|"
    r"abb|kap|mar|jun|jul",
    re.IGNORECASE,
)
_ALSO_WORDS = ("no", "art", "app", "ex", "chap", "sect", "mar")
# After `Fig.` and its kin: `2`, `[2]`, `(3)`, `S1`, `IV`, `B`.
_REFERENCE = re.compile(r"\s*[(\[#]?\s*(?:\d|[A-Z][.-]?\d|[IVX]{2,4}\b|[A-H]\b)")
_SUPERSCRIPT = "[⁰¹²³⁴-⁹]"
_NUMBERS = r"\d{1,3}(?:[,;–-]\s?\d{1,3}){0,30}"
_BRACKETED_NOTE = rf"\[(?:{_NUMBERS}|\^?[a-z\d]|[a-z]+\s\d+|[a-z]+\sneeded|[a-z]+\?)\]"
# The mark of a footnote or a citation, between a sentence's end and the next one's start.
_NOTE = re.compile(
    rf"""
    (?<=[.?!]) ["'”’)]{{0,3}}
    (?P<note>
        [ ]?{_BRACKETED_NOTE} (?:[,–-]?[ ]?{_BRACKETED_NOTE}){{0,30}} (?::[ ]?\d{{1,4}})?
        | \d{{1,3}}(?:[,–-]\d{{1,3}}){{0,30}}
        | {_SUPERSCRIPT}{{1,3}}(?:[,˒⁻–]{_SUPERSCRIPT}{{1,3}}){{0,30}}
        | \(\d{{1,3}}\) | [*†‡]{{1,3}}
    )
    (?= \s*$ | (?:\s+|(?<=\]))["'“‘(]?(?P<next>\w) )
    """,
    re.VERBOSE,
)
_GERMAN_ARTICLES = re.compile(r"de[rmns]|die|das|[ai]m|vom|zu[mr]", re.IGNORECASE)
_STARTERS = re.compile(
    r"The|This|That|These|Those|There|Then|A|An|I|It|Its|He|His|She|Her|We|Our|They|Their|You|My|"
    r"But|And|However|Yet|So|If|In|On|At|As|After|When|What|Who|Why|How"
)

# Python's \w lacks combining marks, on which the words of Indic and other scripts depend.
_MARKS = "".join(
    chr(code)
    for code in chain(range(0x300, 0x3100), range(0xA600, 0xAC00), range(0xFB00, 0xFE30))
    if unicodedata.category(chr(code))[0] == "M"
)
_INVISIBLE = r"\xad\u200b-\u200f\u2060\ufeff"
_LETTER = rf"[\w{_MARKS}{_INVISIBLE}]"
_TOKEN = re.compile(
    rf"""
    (?:https?://|ftp://|www\.)[^\s<>"“”]*[\w/=#]    # a web address
    | \w[\w.+-]{{0,63}}+@\w[\w-]*(?:\.[\w-]+)+      # a mail address
    | -(?:[LR][RSC]B|[lr][rsc]b)-                   # Penn's name for a bracket
    | (?<!{_LETTER})['’](?i:s|re|ve|ll|d|m|em|\d0s)(?!\w|['’])   # a clitic that stands alone
    | (?:(?<![\w.)-])[-−+]?\.?(?=\d)|(?<!\w)[@\#](?=[^\W\d]))?   # a sign, a handle or a hashtag
      {_LETTER}++
      (?: (?: [-‐‑'’&/·׳״] | \\/ | (?<=\d)[.,:](?=\d) | \.(?![A-Z][a-z]) ) {_LETTER}++ )*+
      (?: (?<=\b[A-Z])(?:\+\+|\#) )?                # C++
    | `` | '' | \.{{2,}} | -{{2,}} | \*{{2,}} | ={{2,}} | [?!]+
    | [\U0001F1E6-\U0001F1FF]{{2}}                  # a flag
    | \S (?: [{_MARKS}\U0001F3FB-\U0001F3FF] | \u200d\S )*+    # any other sign, emoji among them
    """,
    re.VERBOSE,
)
_CLITIC = re.compile(r"(?<=.)(?:n['’]t|['’](?:s|re|ve|ll|d|m))$", re.IGNORECASE)
_FUSED = re.compile(r"(can)(not)|(gon|wan)(na)|(got)(ta)", re.IGNORECASE)
_FULL_STOP = re.compile(r"\.|[?!]+|[。！？؟۔।॥։።]")
_NO_SPACES = re.compile(
    # Thai and Lao, Tibetan, Myanmar, Khmer, kana, Han.
    r"[\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
    r"\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f]+"
)
_LONGEST_NAME = 10


class _Token(NamedTuple):
    """attached: whether it touches the one before. in_note: whether it is in a footnote's mark."""

    text: str
    attached: bool
    start: int
    in_note: bool = False


def lacks_spaces(sentence: str) -> bool:
    """Whether the sentence, not just a name in it, is in a script without word spaces."""
    runs = [len(run) for run in _NO_SPACES.findall(sentence)]
    if sum(runs) < 2:
        return False
    return max(runs) > _LONGEST_NAME or 2 * sum(runs) > sum(map(str.isalpha, sentence))


def split_sentences(line: str) -> Iterator[list[str]]:
    """The tokens of each sentence; one empty sentence for an empty line.

    Stops early, with a sentence past the limits, where the caller is bound to refuse it.
    """
    sentence: list[str] = []
    end = 0  # where `sentence` may end, once a word shows that another one follows
    quoting = has_word = False
    for this, after in pairwise(chain(_tokens(line), [_Token("", False, len(line))])):
        token, attached, following = this.text, this.attached, after.text
        if this.in_note:
            # It stays with the sentence before it, which may well have ended in `et al.`
            ended = end == len(sentence) or _ABBREVIATIONS.fullmatch(sentence[-1][:-1])
            sentence.append(token)
            end = len(sentence) if ended else 0
            continue
        numbered = _REFERENCE.match(line, after.start) is not None
        if token == "." and attached and _takes_full_stop(sentence, following, numbered):
            sentence[-1] += token
            if _ABBREVIATIONS.fullmatch(sentence[-1][:-1]) and _STARTERS.fullmatch(following):
                end = len(sentence)
            continue
        if end and token[0].isalnum():  # quotes and brackets since `end` open the next sentence
            if not token[0].islower() and not (attached and end == len(sentence)):
                yield sentence[:end]
                sentence = sentence[end:]
            end = 0
        closing = end and end == len(sentence) and _closes(token, attached, quoting)
        sentence += _without_clitics(token)
        if closing or (_FULL_STOP.fullmatch(token) and has_word):
            end = len(sentence)
        elif token in (",", ";", ":"):
            end = 0
        has_word = has_word or token[0].isalnum()
        if token == '"':
            quoting = not quoting
        if len(sentence) > MAX_SENTENCE_TOKENS or len(token) > MAX_TOKEN_LENGTH:
            break
    yield sentence


def _tokens(line: str) -> Iterator[_Token]:
    """No token reaches into a footnote's mark, as `effect.1` would."""
    notes = (note.span("note") for note in _NOTE.finditer(line) if _is_note(note))
    borders = chain([0], chain.from_iterable(notes), [len(line)])
    for index, (start, stop) in enumerate(pairwise(borders)):
        end = -1  # a mark parts its neighbours as a space does
        for match in _TOKEN.finditer(line, start, stop):
            yield _Token(match[0], match.start() == end, match.start(), in_note=index % 2 == 1)
            end = match.end()


def _is_note(note: re.Match[str]) -> bool:
    """Not before a lower-case word, nor the number in `Fig.1`, `v.2` or a web address."""
    if (note["next"] or "").islower():
        return False
    if not note["note"][0].isdecimal():
        return True
    *_, word = note.string[max(note.start() - 40, 0) : note.start()].split()
    word = word.removesuffix(".")
    return not _BEFORE_NUMBERS.fullmatch(word.lstrip("(")) and not re.search(
        r"^.?$|[/@_]|\w\.\w\w|[\d.]$", word
    )


def _takes_full_stop(sentence: list[str], following: str, numbered: bool) -> bool:
    """Whether a full stop that touches the last token is part of it.

    numbered: whether what follows is a number, as of a figure.
    """
    word = sentence[-1]
    if word.isdigit():  # the number of a list item, or a German ordinal
        ordinal = len(sentence) == 1 or (len(word) < 4 and _GERMAN_ARTICLES.fullmatch(sentence[-2]))
        return bool(ordinal and following)
    if _TITLES.fullmatch(word) or _ABBREVIATIONS.fullmatch(word):
        return True
    if _BEFORE_NUMBERS.fullmatch(word):
        return numbered and (following[0].isdigit() or word.lower() not in _ALSO_WORDS)
    is_initial = len(word) == 1 and word.lower() != word.upper() and word != "I"
    # `A` may be the next initial.
    starts = following != "A" and _STARTERS.fullmatch(following)
    return is_initial and following[:1].isalpha() and not starts


def _without_clitics(token: str) -> list[str]:
    if fused := _FUSED.fullmatch(token):
        return [part for part in fused.groups() if part]
    clitics: list[str] = []
    while len(clitics) < 3 and (clitic := _CLITIC.search(token, max(len(token) - 3, 0))):
        clitics.insert(0, clitic[0])
        token = token[: clitic.start()]
    return [token, *clitics]


def _closes(token: str, attached: bool, quoting: bool) -> bool:
    """Whether this quote or bracket belongs to the sentence that has just ended."""
    if token in ("''", "-RRB-", "-RSB-") or unicodedata.category(token[0]) in ("Pe", "Pf"):
        return True
    return (attached and token in "\"'“‘«") or (quoting and token == '"')
