"""From the options of `parse` to trees, as a stream that stays in step with its input."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from syntaxlens.corpora.spacing import SEEN_SPACED, lacks_spacing
from syntaxlens.corpora.treebanks.writing import is_partly_annotated
from syntaxlens.errors import SyntaxlensError, warn
from syntaxlens.methods.decoders import attach
from syntaxlens.methods.table import METHODS
from syntaxlens.models.source import Source, warn_of_unknown_words
from syntaxlens.reading.cluster import map_with_model
from syntaxlens.reading.engine import read
from syntaxlens.reading.method_readout import method_readout
from syntaxlens.reading.model import ModelLike, source_of
from syntaxlens.reading.readout import Readout, parsed_at_each_place
from syntaxlens.reading.settings import SCORING, Options, all_options, checked, option_names
from syntaxlens.recipes.readout import RecipeReadout, recipe_readout
from syntaxlens.recipes.shipped import SHIPPED, SHIPPED_PARSER, shipped_recipe
from syntaxlens.trees import Kind, Sentence

# Sentences that are read, and given to a Ray worker, at a time.
CHUNK_SIZE = 256


@dataclass(frozen=True)
class _Parsed:
    """A sentence's tree by one readout.

    words, unknown: how many words the model read, and how many of them it does not know.
    degenerate: whether the tree is a star or a chain; None if it is too short to tell.
    """

    tree: Sentence
    words: int = 0
    unknown: int = 0
    degenerate: bool | None = None


def _parse_chunk(
    chunk: Sequence[Sentence], readouts: Sequence[Readout], batch_size: int | None, source: Source
) -> list[tuple[_Parsed, ...]]:
    """For each sentence, its tree by each readout."""
    by_readout = (_trees(source, chunk, readout, batch_size) for readout in readouts)
    return list(zip(*by_readout, strict=True))


def _trees(
    source: Source, sentences: Sequence[Sentence], readout: Readout, batch_size: int | None
) -> list[_Parsed]:
    framing, form = readout.settings.framing, readout.form
    flat = attach.flat_labelled if readout.labelled else attach.flat
    fewest = 1 if readout.labelled else 2  # a parser has a tag for a single word
    parsed = [_Parsed(flat(sentence, form)) for sentence in sentences]
    places = [at for at, item in enumerate(sentences) if len(framing.nodes(item)) >= fewest]
    fitting = {}
    encoded = source.encode([sentences[at] for at in places], framing)
    for at, item in zip(places, encoded, strict=True):
        if source.fits(item):
            fitting[at] = replace(item, sentence=attach.bare(item.sentence))
        else:
            parsed[at] = _Parsed(flat(item.sentence, form, too_long=True))
    (found,) = read(source, list(fitting.values()), [readout], batch_size)
    for (at, item), result in zip(fitting.items(), found, strict=True):
        if readout.labelled:
            (tree,) = parsed_at_each_place(result)
            parsed[at] = _Parsed(replace(tree, labelled=True), sum(tree.is_word), item.unknown)
            continue
        pairs = result[0, 0]  # of the method as it was set, and of the one place
        tree = attach.attach(item.sentence, item.nodes, pairs, form)
        telling = len(item.nodes) >= attach.TELLING_LENGTH
        degenerate = attach.is_degenerate(pairs, form) if telling else None
        parsed[at] = _Parsed(tree, sum(tree.is_word), item.unknown, degenerate)
    return parsed


def _slices(sentences: Iterable[Sentence], idle: Callable[[], bool]) -> Iterator[list[Sentence]]:
    chunk: list[Sentence] = []
    try:
        for sentence in sentences:
            chunk.append(sentence)
            if len(chunk) == CHUNK_SIZE or idle():
                yield chunk
                chunk = []
    except SyntaxlensError:
        yield chunk  # what came before the bad line is not lost
        raise
    yield chunk


Methods = str | Callable[..., Any] | Sequence[str] | None


@dataclass(frozen=True)
class Parser:
    """A model with the readouts that some options ask for, and those in words.

    by_default: whether it reads the rollout for want of a recipe and of any option.
    """

    source: Source
    readouts: Sequence[Readout]
    description: str
    by_default: bool = False

    @classmethod
    def of(
        cls,
        model: ModelLike,
        /,
        method: Methods = None,
        dependencies: bool = False,
        recipe: object = None,
        options: Options | None = None,
        labels: bool = False,
        **named: object,
    ) -> "Parser":
        """From those arguments of `parse` that say how to read the attention."""
        known = ["layer", *(name for name in option_names() if name not in (*SCORING, "layers"))]
        own = ["method", "dependencies", "recipe", "labels", "column"]
        options = all_options(named, options, known, own)
        source, given = source_of(model), checked(options)
        kind: Kind = "dependency" if dependencies else "constituency"
        asked = {name for name, value in given.items() if (name, value) != ("signal", "attention")}
        plain = not method and asked <= {"source_language"}
        if labels and method:
            raise SyntaxlensError("a method gives no labels; leave out --method or --labels")
        if recipe is None and labels:
            recipe = SHIPPED_PARSER
        if recipe is None and plain and shipped_recipe(source, kind):
            recipe = SHIPPED
        if recipe is not None:
            needed = kind if dependencies else None
            readout = _recipe_at_one_layer(source, recipe, needed, method=method or None, **given)
            if labels and not readout.labelled:
                advice = "leave out --labels, or make a recipe with `fit --strategy parser`"
                raise SyntaxlensError(f"this recipe is no parser, so it has no labels; {advice}")
            return cls(source, [readout], readout.description)

        methods: Any = method if isinstance(method, list | tuple) and method else [method or None]
        kinds = [METHODS[name].kind if name in list(METHODS) else kind for name in methods]
        if len(set(kinds)) < len(kinds):
            raise SyntaxlensError("a sentence has one tree of each kind; give one method of each")
        if dependencies and kind not in kinds:
            kinds = [kind] * len(methods)  # which the settings refuse, naming those that fit
        given = _with_defaults(source, **given)
        readouts = [
            method_readout(source, its_kind, name, given, added=True)
            for its_kind, name in zip(kinds, methods, strict=True)
        ]
        advice = "; for far better trees, make this model a recipe with `fit`" if plain else ""
        return cls(source, readouts, _in_words(readouts) + advice, plain)

    def parse(
        self,
        sentences: Iterable[Sentence] | None,
        batch_size: int | None = None,
        ray: str | None = None,
        idle: Callable[[], bool] = lambda: False,
    ) -> Iterator[Sentence]:
        """Each sentence with its tree, or with one of each kind if there are two readouts.

        sentences: None for those that saved matrices bring.
        idle: whether the input has nothing more for now, so that what has come is parsed at once.
        """
        if sentences is None:
            sentences = self.source.own_sentences()
        elif isinstance(sentences, tuple):  # a treebank's, whose trees are likely to be scored next
            for readout in self.readouts:
                readout.warn_of_overlap(sentences)
                if readout.form != "spans" and is_partly_annotated(sentences):
                    problem = "some HEADs are filled in already, but all are predicted anew"
                    warn(f"{problem}; to keep your own trees, parse only the other sentences")
        return self._stream(filter(None, _slices(sentences, idle)), batch_size, ray)

    def _stream(
        self, parts: Iterable[Sequence[Sentence]], batch_size: int | None, ray: str | None
    ) -> Iterator[Sentence]:
        ordered = sorted(self.readouts, key=lambda readout: readout.form != "spans")
        blind = self.by_default and self.source.causal and self.source.runs_text
        if blind:
            problem = f"{self.source.name} is causal, so its rollout says little of syntax"
            warn(f"{problem} and may give a star or a chain; {_remedy(self.source, ordered[0])}")
        jobs = (partial(_parse_chunk, part, ordered, batch_size) for part in parts)
        words = unknown = 0
        expects_spacing = ordered[0].needs_spacing
        degenerate = [Counter[bool | None]() for _ in ordered]
        for parsed in chain.from_iterable(map_with_model(ray, self.source, jobs)):
            words, unknown = words + parsed[0].words, unknown + parsed[0].unknown
            for tally, item in zip(degenerate, parsed, strict=True):
                tally[item.degenerate] += 1
            tree = parsed[0].tree
            for other in parsed[1:]:  # one tree of each kind, the constituency tree first
                notes = tuple(dict.fromkeys(tree.notes + other.tree.notes))
                tree = replace(other.tree, brackets=tree.brackets, notes=notes)
            if attach.was_too_long(tree):
                limit = self.source.limit
                warn(f"sentence {tree.id} has more than {limit} pieces; its tree is flat")
            if expects_spacing and lacks_spacing(tree):
                problem = f"the original spacing is unknown, first in sentence {tree.id}"
                warn(f"{problem}, {SEEN_SPACED}")
                expects_spacing = False
            yield tree
        warn_of_unknown_words(unknown, words)
        for readout, tally in zip(ordered, degenerate, strict=True):
            if not blind:
                _doubt(self.source, readout, tally[True], tally[False])


def _recipe_at_one_layer(
    source: Source, recipe: object, kind: Kind | None, layer: int | None = None, **options: Any
) -> RecipeReadout:
    readout = recipe_readout(source, recipe, kind, {**options, "layers": layer})
    if len(readout.places) > 1:
        layers = ", ".join(place.number for place in readout.places)
        advice = "choose one with --layer (a scan shows which is best)"
        raise SyntaxlensError(
            f"this recipe has a read-out for each of the layers {layers}; {advice}"
        )
    return readout


def _in_words(readouts: Sequence[Readout]) -> str:
    methods, read = " and ".join(item.settings.method for item in readouts), readouts[0].settings
    heads = f" of {','.join(map(str, read.heads))}" if read.heads else ""
    layer = f" at layer {read.layers[0]}" if read.layers else ""
    what = "the hidden states" if read.signal else f"the view {read.view}"
    return f"{methods} on {what}{heads}{layer}"


def _remedy(source: Source, readout: Readout) -> str:
    """What gives better trees from a causal model."""
    model = shlex.quote(source.name)
    kind: Kind = "constituency" if readout.form == "spans" else "dependency"
    if kind == "constituency":
        remedy = f"run `syntaxlens scan {model} --method cohesion`, and parse with its top head,"
        remedy += " as in --method cohesion --heads LAYER.HEAD"
    else:  # GPT-2's best head alone is no better than the chain
        remedy = f"run `syntaxlens fit {model} TREEBANK.conllu --limit 100 --out recipe.json`,"
        remedy += " and parse with --recipe recipe.json"
    if shipped_recipe(source, kind, parser=True):
        remedy += "; or add --labels for this model's trained parser"
    return remedy


def _doubt(source: Source, readout: Readout, degenerate: int, others: int) -> None:
    # Unlike a star, a right-branching tree is often right, so one or two prove nothing.
    if degenerate > max(others, 2 if readout.form == "spans" else 0):
        advice = "let scan find a better head or layer, or use fit"
        if source.causal and source.runs_text and readout.settings.view == "rollout":
            advice = _remedy(source, readout)
        warn(
            f"{degenerate} of {degenerate + others} {readout.settings.method} trees are a star or "
            "a chain, which says little of syntax (a deep rollout often does that, and so do "
            f"causal models); {advice}"
        )


def _with_defaults(
    source: Source, view: str | None = None, layer: int | None = None, **options: Any
) -> Options:
    """The rollout at the last layer, unless heads are named or the source holds another view."""
    heads = options.get("heads")
    if options.get("signal") == "hidden":
        last = max(source.state_layers, default=None)
        return {**options, "view": view, "layers": last if layer is None else layer}
    if view is None:
        view = "rollout" if source.view == "heads" and not heads else source.view
    if layer is None and (view == "rollout" or not heads):
        layer = source.attention_layers[-1]
    return {**options, "view": view, "layers": layer}
