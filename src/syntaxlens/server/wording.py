"""The library's warnings and errors in words for a page, which has controls and no flags."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from syntaxlens.errors import SyntaxlensWarning, capitalised

# A message says what is wrong and then, after a semicolon, what to do.
# By a phrase of the message, what to do on this page.
_ADVICE = {
    "written without spaces": "put spaces between the words, and tick “Split at spaces only”",
    "code as --source-language": "name the text's language when you start the explorer",
    "a star or a chain": "try another layer or head, or a recipe",
    "this is no control": "a control needs a recipe that was fitted on random weights",
    "hardly agree": "choose another recipe",
    "this recipe is for": "choose another recipe",
    "is another model": "choose another recipe",
}
# The problem itself is reworded where it speaks of a corpus or a flag.
_REWORDED = {
    r"^the text, line 1: ": "",
    r"^1 of 1 (\S+) trees are": r"this \1 tree is",
    r"fitted on 1 of these 1 sentences": "fitted on this sentence",
    r"unknown, first in sentence .*, so": "unknown, so",
    r"between all tokens there": "between all tokens",
    r"^in 1 of 1 pair ": "",
    r"^this line": "this text",
    r"--source-language was not given": "the scan did not name it",
}
_FLAG = re.compile(r"(?<![\w-])--[a-z]")


def for_page(message: str) -> str:
    """As a whole sentence. Advice that only a command line can follow is replaced or left out."""
    problem, *advice = message.removesuffix(".").split("; ")
    for pattern, instead in _REWORDED.items():
        problem = re.sub(pattern, instead, problem)
    own = [ours for phrase, ours in _ADVICE.items() if phrase in message]
    advice = own[:1] or [clause for clause in advice if not _FLAG.search(clause)]
    sentence = "; ".join([problem, *advice])
    # A model's name keeps its spelling.
    if re.match(r"[a-z']+ ", sentence):
        sentence = capitalised(sentence)
    return sentence if sentence.endswith((".", "?")) else f"{sentence}."


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """Gives a list that holds them afterwards, each once. For one thread at a time."""
    caveats: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SyntaxlensWarning)
        yield caveats
    ours = (str(item.message) for item in caught if item.category is SyntaxlensWarning)
    caveats += dict.fromkeys(map(for_page, ours))
