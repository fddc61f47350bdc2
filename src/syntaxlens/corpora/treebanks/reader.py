"""`read_treebank`: from files, folders or other libraries' objects to one Treebank."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from syntaxlens.corpora.files import STDIN, FilePath, display_name, read_lines
from syntaxlens.corpora.folders import find_files
from syntaxlens.corpora.treebanks.brackets import TEXT_LINES, split_trees
from syntaxlens.corpora.treebanks.conll import read_conll
from syntaxlens.corpora.treebanks.constituency import read_constituency
from syntaxlens.corpora.treebanks.conventions import TAG_LISTS, TreebankPart, check_overrides
from syntaxlens.corpora.treebanks.doubts import Doubt, caveat_of, find_doubt
from syntaxlens.corpora.treebanks.formats import FIRST_LINES, detect_format
from syntaxlens.corpora.treebanks.marks import shared_mark, word_of
from syntaxlens.corpora.treebanks.objects import flatten, read_objects
from syntaxlens.corpora.treebanks.sampling import check_sample, sampled, sampled_like
from syntaxlens.errors import SyntaxlensError, counted, warn
from syntaxlens.trees import Kind, Sentence, Treebank

BUILT_IN = Path(__file__).with_name("builtin.mrg")
BUILT_IN_CAVEAT = (
    "The built-in treebank is model-labelled: it is meant for trying the tool, not for reporting."
)

_IN_MEMORY = "in-memory"
_OR_SKIP = ", or pass over such trees with --skip-bad"
_TREEBANK_SUFFIXES = {".mrg", ".ptb", ".psd", ".tree", ".trees", ".conll", ".conllu", ".conllx"}
# In a smaller file a sign may be chance, so it counts only with the other files.
_TELLING_SENTENCES = 5


def read_treebank(
    *sources: object,
    encoding: str | None = None,
    skip_bad: bool = False,
    conventions: Mapping[str, object] | None = None,
    sample: int | None = None,
    sample_seed: int = 0,
) -> Treebank:
    """Read gold trees: Penn-style brackets, CoNLL-U or CoNLL-X, known by their content.

    sources: files, folders, shell patterns, or `-` for standard input; NLTK corpora or trees;
        parsed spaCy documents; Hugging Face datasets. With none, the built-in treebank, which is
        model-labelled and meant for trying the tool.
    encoding: that of the files, if it is neither UTF-8 nor UTF-16.
    skip_bad: pass over faulty trees, with a warning, instead of stopping at the first.
    conventions: overrides for the guesses that `Treebank.conventions` shows,
        such as `{"lemmas": "no", "punctuation_tags": "PU"}`. The convention `word` is a regular
        expression whose first group takes the word out of a leaf: `(.+)/` for `cat/NN`. With
        `{"escapes": "keep"}`, the model sees Penn's escapes, such as -LRB-, as they are written.
    sample, sample_seed: keep only so many sentences of two or more words, drawn at random. They
        stay in the treebank's order, and a seed gives the same ones on every machine.

    Words that do not look like words are an error, or if that is less sure, a warning that stays
    in `Treebank.caveat`.

    >>> import pathlib, syntaxlens as sl
    >>> _ = pathlib.Path("cat.mrg").write_text("( (S (NP (DT The) (NN cat)) (VP (VBD sat)) (. .)))")
    >>> treebank = sl.read_treebank("cat.mrg")
    >>> treebank.kind, treebank.sentences[0].words
    ('constituency', ('The', 'cat', 'sat'))
    """
    overrides = check_overrides(conventions or {})
    check_sample(sample, sample_seed)
    if not sources:
        treebank, parts = _read([BUILT_IN], None, False, overrides)
        _voiced(_doubts(treebank, parts), overrides)
        treebank = replace(treebank, name="built-in", caveat=BUILT_IN_CAVEAT)
    else:
        treebank, parts = _read(sources, encoding, skip_bad, overrides)
        treebank = replace(treebank, caveat=_voiced(_doubts(treebank, parts), overrides))
    if any(sentence.escaped for sentence in treebank.sentences):
        treebank = replace(treebank, name=f"{treebank.name} with escapes")
    return sampled(treebank, sample, sample_seed)


def read_tokens(
    path: FilePath,
    encoding: str | None = None,
    skip_bad: bool = False,
    conventions: Mapping[str, object] | None = None,
    sample: int | None = None,
    sample_seed: int = 0,
) -> tuple[Sentence, ...]:
    """A treebank's sentences as text to parse, so those of a CoNLL file need no tree."""
    overrides = check_overrides(conventions or {})
    check_sample(sample, sample_seed)
    treebank, parts = _read([path], encoding, skip_bad, overrides, needs_trees=False)
    _voiced([doubt for doubt in _doubts(treebank, parts) if not doubt.of_heads], overrides)
    return sampled(treebank, sample, sample_seed).sentences


def _voiced(doubts: Sequence[Doubt], overrides: Mapping[str, str]) -> str:
    """Stop or warn, and give the caveat."""
    for doubt in doubts:
        if doubt.sure and overrides.get("odd_words") != "warn":
            advice = f"{doubt.advice}; to go on as it is, pass --convention odd_words=warn"
            raise SyntaxlensError(f"{doubt.problem}; {advice}", doubt.file, doubt.line)
    for doubt in doubts:
        warn(doubt.warning, in_result=True)
    return caveat_of(doubts)


def predictions_of(given: object, gold: Treebank) -> Treebank:
    """Someone's trees for gold's sentences. Their words need no check: they must be gold's."""
    try:
        predicted = given if isinstance(given, Treebank) else _read([given], None, False, {})[0]
    except SyntaxlensError as error:
        # To pass over a prediction would flatter the rest.
        raise SyntaxlensError(
            error.message.removesuffix(_OR_SKIP), error.file, error.line
        ) from None
    predicted = sampled_like(predicted, gold)
    pattern = gold.conventions.get("word")
    words = Counter(word for sentence in predicted.sentences for word in sentence.words)
    if not pattern or not shared_mark(words):
        return predicted
    sentences = (
        replace(item, tokens=tuple(word_of(token, pattern) for token in item.tokens))
        for item in predicted.sentences
    )
    return replace(predicted, sentences=tuple(sentences))


def _doubts(treebank: Treebank, parts: Sequence[TreebankPart]) -> list[Doubt]:
    """The first sign in the whole treebank or else in one file, and those seen while reading."""
    markup_tags = treebank.conventions.get("markup_tags", "").split()
    found = find_doubt(treebank.sentences, markup_tags)
    for part in parts if len(parts) > 1 else ():
        own = [entry for entry in part.entries if isinstance(entry, Sentence)]
        if found is None and len(own) >= _TELLING_SENTENCES:
            found = find_doubt(own, markup_tags)
    doubts = [doubt for part in parts for doubt in part.doubts]
    # Some corpora ship without their licensed text.
    sentences = treebank.sentences
    blanked = [s for s in sentences if len(s.tokens) > 2 and not "".join(s.tokens).strip("_")]
    if blanked:
        problem = f"every word is '_' in {counted(len(blanked), 'sentence')}"
        advice = "restore the text as the corpus's README says"
        return [Doubt(problem, advice, blanked[0].file, blanked[0].line), *doubts]
    return [found, *doubts] if found else doubts


def _read(
    sources: Sequence[object],
    encoding: str | None,
    skip_bad: bool,
    overrides: Mapping[str, str],
    needs_trees: bool = True,
) -> tuple[Treebank, list[TreebankPart]]:
    items = list(flatten(sources))
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    parts, passed_over = _read_files(paths, encoding, overrides, needs_trees)
    names = [display_name(path) if path == STDIN else _absolute(path).name for path in paths]
    if objects := [item for item in items if not isinstance(item, str | os.PathLike)]:
        names.append(_IN_MEMORY)
        parts[_IN_MEMORY] = TreebankPart(_IN_MEMORY, overrides)
        read_objects(objects, parts[_IN_MEMORY])
    name = ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
    treebank = _assemble(name, parts, passed_over, skip_bad)
    inputs = {*paths, *(sentence.file for sentence in treebank.sentences)}
    absolute = tuple(str(Path(path).absolute()) for path in inputs)
    return replace(treebank, _paths=absolute), list(parts.values())


def _absolute(path: FilePath) -> Path:
    """Unlike `Path.resolve`, this keeps a link's own name."""
    return Path(os.path.normpath(Path(path).absolute()))


def _read_files(
    paths: Sequence[FilePath], encoding: str | None, overrides: Mapping[str, str], needs_trees: bool
) -> tuple[dict[str, TreebankPart], int]:
    """Each file's part by the file's name, and how many files were passed over."""
    found = find_files(paths)
    read = {path: _read_file(path, encoding, overrides, needs_trees) for path in found.files}
    parts = {path: part for path, part in read.items() if isinstance(part, TreebankPart)}
    strangers = {path: why for path, why in read.items() if isinstance(why, SyntaxlensError)}
    # A folder may hold notes beside its trees, but a damaged treebank file must not pass as one.
    suffixes = _TREEBANK_SUFFIXES | set(map(_suffix, parts))
    for path in sorted(strangers, key=lambda path: _suffix(path) not in suffixes):
        if path in found.named or _suffix(path) in suffixes or not parts:
            raise strangers[path]
    if strangers:
        reasons = (f"{error.file} ({error.message.split(';')[0]})" for error in strangers.values())
        warn(f"passed over {_some(reasons)}")
    names = _distinct_names(list(parts))
    return dict(zip(names, parts.values(), strict=True)), len(found.passed_over) + len(strangers)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _some(items: Iterable[str]) -> str:
    listed = list(items)
    shown = "; ".join(listed[:3])
    return shown if len(listed) <= 3 else f"{shown}; and {len(listed) - 3} more"


def _read_file(
    path: Path, encoding: str | None, overrides: Mapping[str, str], needs_trees: bool
) -> TreebankPart | SyntaxlensError:
    """The file's part, or why it does not even start like a treebank."""
    name = display_name(path)
    part = TreebankPart(name, overrides, needs_trees)

    def doubt_encoding(problem: str) -> None:
        part.doubts.append(Doubt(f"the file {problem}", "check its accented letters", name))

    lines = read_lines(path, encoding, on_doubt=doubt_encoding)
    try:
        first_lines = list(islice(lines, FIRST_LINES))
    except SyntaxlensError as error:
        return error
    found = overrides.get("format") or detect_format(first_lines, lenient=True)
    if found == "cgel":
        problem = "this is CGEL's notation (`:Head (...)`), not Penn format"
        raise SyntaxlensError(f"{problem}; convert the trees to Penn brackets or CoNLL-U", name)
    if found == "brackets":
        read_constituency(split_trees(chain(first_lines, lines), name, part.dropped), part)
    elif found:
        read_conll(chain(first_lines, lines), part)
    # Prose may show a tree or two.
    if not part.entries or part.dropped[TEXT_LINES] > 3 * len(part.entries):
        for number, line in enumerate(first_lines, start=1):
            if line.strip():
                problem = "this is no treebank; expected Penn-style brackets, CoNLL-U or CoNLL-X"
                return SyntaxlensError(problem, name, number)
        return SyntaxlensError("the file is empty; name a treebank", name)
    if count := part.dropped[TEXT_LINES]:
        warn(f"{name}: passed over {TEXT_LINES}: {count}")
    return part


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, with just enough of its folders to tell it from the others."""
    folders = [_absolute(path).parts for path in paths]
    names: dict[int, str] = {}
    for length in range(1, max(map(len, folders), default=0) + 1):
        tails = Counter(path[-length:] for path in folders)
        for index, path in enumerate(folders):
            if tails[path[-length:]] == 1:
                names.setdefault(index, "/".join(path[-length:]))
    return [names[index] for index in range(len(paths))]


def _assemble(
    name: str, parts: Mapping[str, TreebankPart], passed_over: int, skip_bad: bool
) -> Treebank:
    entries = [entry for part in parts.values() for entry in part.entries]
    faults = [entry for entry in entries if isinstance(entry, SyntaxlensError)]
    if faults and (not skip_bad or len(faults) == len(entries)):
        advice = _OR_SKIP if len(faults) < len(entries) else ""
        raise SyntaxlensError(faults[0].message + advice, faults[0].file, faults[0].line)
    if faults:
        trees = counted(len(faults), "faulty tree")
        warn(f"passed over {trees}: {_some(map(str, faults))}", in_result=True)
    sentences = _with_ids(parts)
    if not sentences:
        raise SyntaxlensError("there is no tree in these sources; name a treebank")
    dependency = [sentence for sentence in sentences if sentence.brackets is None]
    bracketed = [sentence for sentence in sentences if sentence.brackets is not None]
    if dependency and bracketed:
        problem = f"this has dependency trees but {bracketed[-1].file} has brackets"
        raise SyntaxlensError(f"{problem}; read one kind at a time", dependency[-1].file)
    dropped = sum((part.dropped for part in parts.values()), Counter())
    dropped += Counter({"files that are no treebank": passed_over})
    kind: Kind = "dependency" if dependency else "constituency"
    unreadable, conventions = tuple(map(str, faults)), _merged_conventions(parts.values())
    return Treebank(name, kind, sentences, unreadable, dict(sorted(dropped.items())), conventions)


def _with_ids(parts: Mapping[str, TreebankPart]) -> tuple[Sentence, ...]:
    """A sentence keeps the corpus's own id if no other has it; else it is `file:number`."""
    placed = {
        f"{name}:{number}": entry
        for name, part in parts.items()
        for number, entry in enumerate(part.entries, start=1)
        if isinstance(entry, Sentence)
    }
    uses = Counter(sentence.id for sentence in placed.values())
    unique = {own for own, count in uses.items() if own and count == 1 and own not in placed}
    return tuple(item if item.id in unique else replace(item, id=at) for at, item in placed.items())


def _merged_conventions(parts: Iterable[TreebankPart]) -> dict[str, str]:
    values: dict[str, Counter[str]] = {}
    for part in parts:
        for name, value in part.conventions.items():
            values.setdefault(name, Counter())[value] += 1
    merged = {}
    for name, counts in values.items():
        if name in TAG_LISTS:
            merged[name] = " ".join(sorted({tag for value in counts for tag in value.split()}))
        elif len(counts) == 1:
            merged[name] = next(iter(counts))
        else:
            shares = (f"{value} in {count}" for value, count in counts.most_common())
            merged[name] = f"{', '.join(shares)} of the files"
    return merged


def treebank_of(given: object) -> Treebank:
    """A treebank, or whatever `read_treebank` reads; None is the built-in one."""
    if isinstance(given, Treebank):
        return given
    return read_treebank() if given is None else read_treebank(given)
