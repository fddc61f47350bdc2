"""`scan` and `scan_many`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from syntaxlens.corpora.treebanks.reader import treebank_of
from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.scan.findings import summarise
from syntaxlens.jobs.scan.result import Scan
from syntaxlens.jobs.scan.run import RUN, Run, open_run
from syntaxlens.jobs.scan.work import ScanOptions, run_scans
from syntaxlens.models.source import Source
from syntaxlens.reading.method_readout import method_readout
from syntaxlens.reading.model import Model, ModelLike, source_of
from syntaxlens.reading.readout import Readout
from syntaxlens.reading.settings import HeadNames, LayerNumbers, Options, all_options, option_names
from syntaxlens.recipes.readout import recipe_readout
from syntaxlens.store.files import refuse_own_input
from syntaxlens.store.folder import Running, open_folder
from syntaxlens.trees import Progress, Treebank


def scan(
    model: ModelLike,
    treebank: Any = None,
    *,
    method: str | Callable[..., Any] | None = None,
    view: str | None = None,
    signal: str | None = None,
    recipe: Any = None,
    heads: HeadNames | None = None,
    layers: LayerNumbers | None = None,
    bias: float | None = None,
    measure: str | None = None,
    reverse: bool | None = None,
    pooling: str | None = None,
    punctuation: str | None = None,
    special_tokens: bool | None = None,
    prefix: str | None = None,
    source_language: str | None = None,
    spacing: str | None = None,
    options: Mapping[str, object] | None = None,
    protocol: str | None = None,
    subtypes: bool | None = None,
    limit: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    examples: bool = True,
    batch_size: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Score the trees of every head, or every layer, against a treebank, and return a `Scan`.

    model: what `load_model` returns, or anything that it takes, such as a name. It may also be
        matrices (`Attention`) for every sentence.
    treebank: what `read_treebank` returns, or anything that it takes. By default the built-in one.
    method: the rule that turns attention into a tree. The default is `distance`, or for
        dependencies `arcs`. It may also be your own function, from a word matrix [n, n] to the
        scores [n, n] of the spans from i to j, or of the edges.
    view: which matrices are read: those of the `heads` (the default), the mean of each of the
        `layers`, or the `rollout`.
    signal: `attention` (the default), or `hidden` to let `distance` read the hidden states.
    recipe: a `Recipe`, its file, `shipped` or `shipped-parser`, in place of a method and a view.
    heads: use only these heads, as in "7.9,9.3".
    layers: score only these layers, as in "0-5".
    bias: how strongly `distance` favours right-branching trees. The default is 1.5.
    measure: how `distance` compares two words: `jsd` or `hellinger`, or on hidden states `l2`, `l1`
        or `cosine`. The first is the default.
    reverse: for `argmax` and `projective`, read attention as going from governor to dependent.
    options: a method's options by name, also those that have no argument of their own here.
    pooling: whether the attention to a word is the `sum` or the `mean` of that to its pieces.
    punctuation: `drop` hides it from the model, `context` shows it but leaves it out of the tree,
        and `keep` puts it in the tree. The default depends on the method.
    special_tokens: whether the model sees tokens such as [CLS]. The default depends on the method.
    prefix: text that the model sees before each sentence, such as T5's name of a task.
    source_language: for NLLB, M2M-100 or mBART, the text's language in the model's own code.
    spacing: `spaced` shows the model a space between all tokens, and `original` the text's own.
    protocol: `standard` counts phrases as the literature does. `strict` also removes gold's spans
        of the whole sentence, which no prediction can find.
    subtypes: tell a relation such as `nmod:poss` from plain `nmod`.
    limit: score only the first so many sentences of two or more words.
    out: a folder for the run, its figures and its report. An interrupted scan goes on there.
    overwrite: replace the run that `out` holds.
    examples: whether the report shows some of the treebank's sentences.
    batch_size: how many word pieces the model reads at once.
    ray: share the work by Ray; give `local` or a cluster's address.
    progress: a function that is called with a label, the sentences done and their total.

    >>> import syntaxlens as sl
    >>> scan = sl.scan("google/bert_uncased_L-2_H-128_A-2", method="closure")
    >>> len(scan.results), scan.best["supervision"]
    (4, 'head choice')
    """
    read = {"method": method, "view": view, "recipe": recipe, "heads": heads, "layers": layers}
    read |= {"bias": bias, "measure": measure, "reverse": reverse, "pooling": pooling}
    read |= {"punctuation": punctuation, "special_tokens": special_tokens, "prefix": prefix}
    read |= {"protocol": protocol, "subtypes": subtypes, "limit": limit, "options": options}
    read |= {"source_language": source_language, "spacing": spacing, "signal": signal}
    gold, source = treebank_of(treebank), source_of(model)
    folders = None if out is None else [Path(out)]
    how = ScanOptions(overwrite, progress, batch_size, ray, present=partial(_files, examples))
    return Scan(run_scans(source, gold, [_readout(source, gold, **read)], folders, how)[0])


def scan_many(
    model: ModelLike,
    treebank: Any,
    settings: Sequence[Options],
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    examples: bool = True,
    batch_size: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> list[Scan]:
    """Make several scans at once, and return a `Scan` for each.

    Scans that give the model the same input share one pass through it.

    settings: for each scan, a dict of its options of `scan`, from `method` to `limit`.
    out: each run gets a folder in it, such as `closure-heads`.

    The other arguments are those of `scan`.

    >>> import syntaxlens as sl
    >>> settings = [{"method": "closure"}, {"method": "split", "view": "rollout"}]
    >>> scans = sl.scan_many("google/bert_uncased_L-2_H-128_A-2", None, settings)
    >>> [len(scan.results) for scan in scans]
    [4, 2]
    """
    if not settings or not all(isinstance(options, Mapping) for options in settings):
        example = '[{"method": "closure"}]'
        raise SyntaxlensError(f"give a list with each scan's settings, as in {example}")
    gold, source = treebank_of(treebank), source_of(model)
    readouts = [_readout(source, gold, **options) for options in settings]
    folders = None
    if out is not None:
        refuse_own_input(Path(out), [*source.paths, *gold._paths])
        folders, seen = [], Counter[str]()
        for readout in readouts:
            own = readout.settings
            name = f"{own.method}-{own.signal or own.view}"
            seen[name] += 1
            folders.append(Path(out, name if seen[name] == 1 else f"{name}-{seen[name]}"))
    how = ScanOptions(overwrite, progress, batch_size, ray, present=partial(_files, examples))
    return list(map(Scan, run_scans(source, gold, readouts, folders, how)))


def scan_into(model: Model, treebank: Treebank, into: Mapping[Path, Options], how: Running) -> None:
    """For another job: scans into these folders, without reports. A finished one stays as it is."""
    source = source_of(model)
    readouts = [_readout(source, treebank, **options) for options in into.values()]
    options = ScanOptions(how.overwrite, how.progress, reuse=True)
    run_scans(source, treebank, readouts, list(into), options)


def add_report(folder: Path) -> None:
    """For another job: write a finished run's report and figures, if it has none."""
    if not (folder / "results.csv").exists():  # the last of them
        with open_folder(folder, RUN) as opened:
            opened.write_report(_files(True, open_run(folder)))


def _readout(
    source: Source,
    treebank: Treebank,
    /,
    method: str | Callable[..., Any] | None = None,
    recipe: object = None,
    options: Options | None = None,
    **named: Any,
) -> Readout:
    given = all_options(named, options, option_names(), ["method", "recipe"])
    if recipe is None:
        return method_readout(source, treebank.kind, method, given)
    return recipe_readout(source, recipe, treebank.kind, {"method": method, **given})


def _files(examples: bool, run: Run) -> Mapping[str, bytes | str]:
    from syntaxlens.jobs.scan.report.page import scan_files

    return scan_files(summarise(run), examples)
