"""Sentences to parse from NLTK, spaCy and Hugging Face objects, which need not hold trees."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from syntaxlens.corpora.text.sentences import read_sentences, sentence_from_tokens
from syntaxlens.corpora.treebanks.reader import read_treebank
from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import Sentence


def read_library_text(sources: Iterable[Any], *, tokenized: bool) -> Iterator[Sentence]:
    """Each source's sentences, with the tokens that its library found, numbered from 1."""
    sentences = (sentence for source in sources for sentence in _sentences(source, tokenized))
    for number, sentence in enumerate(sentences, start=1):
        yield replace(sentence, id=str(number))


def _sentences(source: Any, tokenized: bool) -> Iterable[Sentence]:
    token_lists: Iterable[Iterable[str]]
    if hasattr(source, "doc"):
        is_split = source is source.doc and source.has_annotation("SENT_START")
        spans = source.sents if is_split else [source]
        token_lists = ([token.text for token in span if not token.is_space] for span in spans)
    elif hasattr(source, "sents") and not hasattr(source, "parsed_sents"):
        token_lists = source.sents()
    elif hasattr(source, "column_names") and not isinstance(source, Mapping):
        return (sentence for row in source for sentence in _from_row(row, tokenized))
    else:
        return read_treebank(source).sentences
    return (sentence_from_tokens(tokens, "") for tokens in token_lists)


def _from_row(row: Mapping[str, object], tokenized: bool) -> Iterable[Sentence]:
    if isinstance(tokens := row.get("tokens"), list):
        return [sentence_from_tokens(tokens, "")]
    for name in ("sentence", "text"):
        if isinstance(text := row.get(name), str):
            return read_sentences(text.split("\n"), tokenized=tokenized)
    raise SyntaxlensError(
        f"this dataset has the columns {', '.join(row)}, but no `tokens`, `sentence` or `text`; "
        "pass the column to parse"
    )
