"""How large an input may be. Each limit lies far above real use and bounds time and memory."""

from collections.abc import Sequence

from syntaxlens.errors import SyntaxlensError

MAX_LINE_LENGTH = 5_000_000
MAX_TOKEN_LENGTH = 5_000
MAX_SENTENCE_TOKENS = 2_000
# A binary tree over the longest sentence must fit.
MAX_DEPTH = 2 * MAX_SENTENCE_TOKENS
# Unicode normalisation takes quadratic time in a run of combining marks.
MAX_COMBINING_MARKS = 500
# Characters of a task's table, or bytes of an unpacked workbook. MNLI has half as many.
MAX_TABLE_SIZE = 1_000_000_000
MAX_WORKBOOK_CELLS = 20_000_000
# An .npz file may unpack to this many bytes, or to so many times its own size if that is more.
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_UNPACKED_RATIO = 10

TOO_MANY_TOKENS = f"a sentence has more than {MAX_SENTENCE_TOKENS:,} tokens, the limit"


def check_tokens(tokens: Sequence[str], file: str = "", line: int = 0) -> None:
    if len(tokens) > MAX_SENTENCE_TOKENS:
        problem = f"{TOO_MANY_TOKENS}; split it"
    elif max(map(len, tokens), default=0) > MAX_TOKEN_LENGTH:
        problem = f"a token has more than {MAX_TOKEN_LENGTH:,} characters, the limit; shorten it"
    else:
        return
    raise SyntaxlensError(problem, file, line)
