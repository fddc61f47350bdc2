"""Trees that other libraries hold in memory: NLTK, spaCy and Hugging Face datasets.

Each is known by its attributes, so none of those packages is imported.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from syntaxlens.corpora.files import normalize
from syntaxlens.corpora.limits import MAX_DEPTH
from syntaxlens.corpora.spacing import spacing_in
from syntaxlens.corpora.tokens import as_atom
from syntaxlens.corpora.treebanks.brackets import RawTree, split_trees, too_deep
from syntaxlens.corpora.treebanks.conll import Token, add_dependency_trees, dependency_tree
from syntaxlens.corpora.treebanks.constituency import read_constituency
from syntaxlens.corpora.treebanks.conventions import TreebankPart
from syntaxlens.corpora.treebanks.formats import looks_like_treebank
from syntaxlens.errors import SyntaxlensError
from syntaxlens.trees import ROOT, Sentence

_COLUMNS = {
    "tokens": ("tokens", "words", "form"),
    "governors": ("head", "heads"),
    "relations": ("deprel", "deprels", "deps"),
    "tags": ("upos", "upos_tags", "pos", "pos_tags", "xpos"),
    "id": ("sent_id", "idx", "id"),
}

# (token, tag, governor counted from 1, relation)
_Row = tuple[object, object, object, object]


def flatten(sources: Iterable[object]) -> Iterator[object]:
    """Open the lists and generators among the sources, such as `glob`'s or `nlp.pipe`'s."""
    for source in sources:
        single = isinstance(source, str | bytes | Mapping) or hasattr(source, "columns")
        if isinstance(source, Iterable) and not single and not is_library_object(source):
            items = list(source)
            if not items:
                raise SyntaxlensError(f"this {type(source).__name__} is empty; pass some trees")
            yield from items
        elif isinstance(source, str) and _is_bracketed(source):
            advice = "save the trees to a file, or pass nltk.Tree.fromstring(text)"
            raise SyntaxlensError(f"a string is taken as a path; {advice}")
        else:
            yield source


def _is_bracketed(text: str) -> bool:
    return text.lstrip().startswith("(") and looks_like_treebank([text])


def is_library_object(source: object) -> bool:
    """Whether this is an NLTK tree or corpus, a spaCy document or span, or a dataset."""
    marks = ("sents", "parsed_sents", "column_names", "nodes")
    return _is_nltk_tree(source) or any(hasattr(source, mark) for mark in marks)


def _is_nltk_tree(source: object) -> bool:
    # A spaCy span has a label too, but as a number.
    return isinstance(source, list) and callable(getattr(source, "label", None))


def read_objects(sources: Iterable[Any], part: TreebankPart) -> None:
    """Add the sources' sentences to `part`. A tree's number stands for its line."""
    bracketed: list[RawTree | SyntaxlensError] = []
    dependency: list[Sentence | SyntaxlensError] = []
    trees = (tree for source in sources for tree in _trees(source))
    for number, tree in enumerate(trees, start=1):
        try:
            if isinstance(tree, str):
                bracketed += _from_string(tree, part, number)
            elif _is_nltk_tree(tree):
                bracketed.append(_from_nltk(tree, part, number))
            else:
                dependency.append(_dependency_tree(tree, part, number))
        except SyntaxlensError as fault:
            dependency.append(fault)
    if bracketed:
        read_constituency(bracketed, part)
    if any(isinstance(entry, Sentence) for entry in dependency):
        add_dependency_trees(dependency, part)
    else:
        part.entries += dependency


def _trees(source: Any) -> Iterable[Any]:
    """The source's sentences, each still in its library's own form."""
    if hasattr(source, "parsed_sents"):
        return source.parsed_sents()  # type: ignore[no-any-return]
    if hasattr(source, "sents"):
        document = getattr(source, "doc", None)
        if document is None or not document.has_annotation("DEP"):
            raise SyntaxlensError(
                f"this {type(source).__name__} has no trees; use a spaCy pipeline that has a "
                "parser, or an NLTK corpus that has parsed_sents()"
            )
        return source.sents  # type: ignore[no-any-return]
    if hasattr(source, "column_names"):
        if isinstance(source, Mapping):
            splits = ", ".join(map(str, source))
            raise SyntaxlensError(f"this dataset has the splits {splits}; pass one of them")
        return (_from_record(record, source.features or {}) for record in source)
    if isinstance(source, Mapping):
        return [_from_record(source, {})]
    if _is_nltk_tree(source) or (hasattr(source, "root") and hasattr(source, "nodes")):
        return [source]
    advice = "pass paths, NLTK corpora or trees, spaCy documents or a Hugging Face dataset"
    raise SyntaxlensError(f"cannot read trees from a {type(source).__name__}; {advice}")


def _from_record(record: Mapping[str, Any], features: Mapping[str, object]) -> Any:
    """A dataset's row as its bracketed string, or as its dependency columns under our names."""
    columns = {}
    for ours, theirs in _COLUMNS.items():
        if name := next((name for name in theirs if record.get(name) is not None), None):
            # A dataset stores a label as its number.
            labels = getattr(getattr(features.get(name), "feature", None), "names", None)
            columns[ours] = [labels[number] for number in record[name]] if labels else record[name]
    if "tokens" in columns and "governors" in columns:
        return columns
    for value in record.values():
        if isinstance(value, str) and _is_bracketed(value):
            return value
    for name in ("tree", "parse", "parse_tree"):
        if isinstance(record.get(name), str):
            return record[name]
    problem = f"a row with the columns {', '.join(map(str, record))} holds no tree"
    advice = "expected `tokens` and `head`, or bracketed trees in a column `tree`"
    raise SyntaxlensError(f"{problem}; {advice}")


def _from_string(text: str, part: TreebankPart, number: int) -> list[RawTree]:
    line = normalize(" ".join(text.splitlines()), part.file, number)
    trees = []
    for tree in split_trees([line], part.file, part.dropped):
        if isinstance(tree, SyntaxlensError):
            raise SyntaxlensError(tree.message, part.file, number)
        trees.append(tree._replace(line=number))
    if not trees:
        raise SyntaxlensError("this row holds no tree; remove it", part.file, number)
    return trees


def _from_nltk(tree: Any, part: TreebankPart, number: int) -> RawTree:
    def atom(text: object) -> str:
        return as_atom(normalize(str(text), part.file, number))

    atoms = ["(", atom(tree.label()) or "ROOT"]
    unfinished = [iter(tree)]
    while unfinished:
        node = next(unfinished[-1], None)
        if node is None:
            atoms.append(")")
            unfinished.pop()
        elif _is_nltk_tree(node):
            atoms += ["(", atom(node.label()) or "X"]
            unfinished.append(iter(node))
            if len(unfinished) > MAX_DEPTH:
                raise too_deep(part.file, number)
        elif isinstance(node, tuple) and len(node) == 2:  # a leaf of a chunker's tree
            word, tag = node
            atoms += ["(", atom(tag) or "X", atom(word), ")"]
        else:
            atoms.append(atom(node))
    if "" in atoms:
        raise SyntaxlensError("a leaf of this tree is empty; remove it", part.file, number)
    return RawTree(atoms, number)


def _dependency_tree(tree: Any, part: TreebankPart, number: int) -> Sentence:
    own_id = ""
    space_after: tuple[bool, ...] = ()
    if isinstance(tree, Mapping):
        rows = _record_rows(tree, part, number)
        own_id = tree["id"] if isinstance(tree.get("id"), str) else ""
    elif hasattr(tree, "nodes"):
        nodes = [node for address, node in sorted(tree.nodes.items()) if address and node["word"]]
        rows = [(node["word"], node["ctag"], node["head"], node["rel"]) for node in nodes]
    else:
        rows, space_after = _spacy_rows(tree, part), spacy_spacing(tree)
    tokens = []
    for form, tag, head, relation in rows:
        if not form or not str(head).isdecimal():
            advice = "heads count from 1, with 0 for the root"
            problem = f"a token is empty, or its head is no number; {advice}"
            raise SyntaxlensError(problem, part.file, number)
        form = normalize(str(form), part.file, number)
        relation = str(relation or "dep").replace("ROOT", "root")
        tokens.append(Token(form, str(tag or "_"), int(str(head)), relation, number))
    sentence = dependency_tree(tokens, part.file, number, cycles=False)
    return replace(sentence, id=own_id, space_after=space_after)


def _record_rows(columns: Mapping[str, object], part: TreebankPart, number: int) -> list[_Row]:
    def column(name: str, default: list[str]) -> Collection[object]:
        found = columns.get(name, default)
        if isinstance(found, str) or not isinstance(found, Collection):
            problem = "tokens, heads, tags and relations must be lists"
            raise SyntaxlensError(problem, part.file, number)
        return found

    blank = [""] * len(column("tokens", []))
    lists = [column(name, blank) for name in ("tokens", "tags", "governors", "relations")]
    if any(len(values) != len(blank) for values in lists):
        raise SyntaxlensError("this row's columns differ in length; mend it", part.file, number)
    rows: list[_Row] = []
    for token, tag, head, relation in zip(*lists, strict=True):
        if str(head) in ("None", "_"):
            part.dropped["multiword ranges and empty nodes"] += 1
        else:
            # Tags that are numbers without names cannot tell punctuation.
            rows.append((token, tag if isinstance(tag, str) else "", head, relation))
    return rows


def _spacy_rows(span: Any, part: TreebankPart) -> list[_Row]:
    tokens = [token for token in span if not token.is_space]
    part.dropped["white space tokens"] += len(span) - len(tokens)
    places = {token.i: place for place, token in enumerate(tokens)}
    rows: list[_Row] = []
    for token in tokens:
        governor = next((places[above.i] for above in token.ancestors if above.i in places), ROOT)
        rows.append((token.text, token.pos_ or token.tag_, governor + 1, token.dep_))
    return rows


def spacy_spacing(span: Any) -> tuple[bool, ...]:
    """Whether white space follows each token that is not itself white space."""
    return spacing_in(span.text, (token.text for token in span if not token.is_space))[0]
