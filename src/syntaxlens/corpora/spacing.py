"""Where a text has spaces between its tokens."""

from collections.abc import Iterable

from syntaxlens.trees import Sentence

SEEN_SPACED = "so the model saw a space between all tokens there"


def lacks_spacing(sentence: Sentence) -> bool:
    return len(sentence.tokens) > 1 and not sentence.space_after


def spacing_in(text: str, tokens: Iterable[str], end: int = 0) -> tuple[tuple[bool, ...], int]:
    """For each token, whether white space or the text's end follows it; and where the last ends.

    The first is empty unless these are the tokens that `text[end:]` starts with.
    """
    spaces = []
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return (), end
        end = start + len(token)
        spaces.append(not text[end : end + 1].strip())
    return tuple(spaces), end


def joined(tokens: Iterable[str], space_after: Iterable[bool]) -> str:
    """The tokens as running text."""
    spaced = zip(tokens, space_after, strict=True)
    return "".join(f"{token} " if space else token for token, space in spaced).removesuffix(" ")
