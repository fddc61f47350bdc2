"""Time scans against the floor, all in one run. `make bench` runs this; see docs/performance.md."""

import argparse
import json
import os
import time
import warnings
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

import numpy as np
import torch
from floor import Floor
from judge import time_judging
from parsing import time_parsers
from peers import onnx_forward, plain_script
from processes import large_model, scan_alone, start_up

import syntaxlens as sl
from syntaxlens.errors import first_line
from syntaxlens.methods.table import METHODS
from syntaxlens.models.source import Framing

PARTS = ("base", "small", "precision", "peers", "memory", "large", "start", "explorer")
PARTS += ("parser", "judge")
TRIES = 3


def with_chains(treebank):
    """The same sentences with some dependency trees, so that every method is timed on them."""
    sentences = tuple(
        replace(item, brackets=None, governors=tuple(range(-1, len(item.tokens) - 1)))
        for item in treebank.sentences
    )
    return replace(treebank, kind="dependency", sentences=sentences)


@dataclass(frozen=True)
class Timing:
    """scores: each head's main one."""

    seconds: float
    floor_seconds: float
    times_floor: float
    scores: np.ndarray

    def row(self):
        return {key: value for key, value in vars(self).items() if key != "scores"}


def time_scan(model, floor, treebank, method):
    """The medians of some warm scans, each from the loaded model to the scores.

    A shared machine's speed drifts, so each is set against the floor just before and after it.
    """
    pieces = sum(map(len, piece_ids(model, treebank, method)))
    sl.scan(model, treebank, method=method, limit=50)
    scans, floors = [], [floor.seconds(pieces)]
    for _ in range(TRIES):
        start = time.perf_counter()
        results = sl.scan(model, treebank, method=method).results
        scans.append(time.perf_counter() - start)
        floors.append(floor.seconds(pieces))
    ratios = [
        2 * seconds / sum(both) for seconds, both in zip(scans, pairwise(floors), strict=True)
    ]
    scores = np.array([result.get("sentence_f1") for result in results])
    return Timing(median(scans), median(floors), median(ratios), scores)


def piece_ids(model, treebank, method):
    entry = METHODS[method]
    sentences = [item for item in treebank.sentences if item.scorable]
    encoded = model._source.encode(sentences, Framing(entry.punctuation, entry.special_tokens))
    return [item.ids for item in encoded]


def against_floor(model, treebank, methods, device):
    floor = Floor(model.name, "fp32", device)
    rows = {"floor": vars(floor.way)}
    for method in methods:
        gold = treebank if METHODS[method].kind == "constituency" else with_chains(treebank)
        rows[method] = time_scan(model, floor, gold, method).row()
    return rows


def precisions(model, treebank, device):
    methods = ("distance", "closure")
    exact = {
        method: [each["sentence_f1"] for each in sl.scan(model, treebank, method=method).results]
        for method in methods
    }
    rows = {}
    for precision in ("bf16", "int8"):
        try:
            with warnings.catch_warnings(record=True) as said:
                warnings.simplefilter("always", sl.SyntaxlensWarning)
                lower = sl.load_model(model.name, device=device, precision=precision)
        except sl.SyntaxlensError as error:
            rows[precision] = {"note": str(error)}
            continue
        floor = Floor(model.name, precision, device)
        rows[precision] = {"floor": vars(floor.way)}
        if said:
            rows[precision]["note"] = str(said[0].message)
        for method in methods:
            timing = time_scan(lower, floor, treebank, method)
            drift = np.abs(timing.scores - exact[method])
            drifts = {"mean_drift": drift.mean(), "largest_drift": drift.max()}
            rows[precision][method] = timing.row() | drifts
    return rows


def against_peers(model, treebank, device):
    ours = time_scan(model, Floor(model.name, "fp32", device), treebank, "distance")

    def row(seconds):
        ratios = {"times_floor": seconds / ours.floor_seconds, "times_scan": seconds / ours.seconds}
        return {"seconds": seconds, **ratios}

    slow, scores = plain_script(model.name, treebank, device)
    rows = {"script": row(slow) | {"largest_difference": np.abs(scores - ours.scores).max()}}
    if device == "cpu":
        try:
            rows["onnx"] = row(onnx_forward(model.name, piece_ids(model, treebank, "distance")))
        except torch.onnx.OnnxExporterError as error:
            rows["onnx"] = {"note": f"the model does not export: {first_line(error)}"}
    return rows


def memory(arguments, path, device):
    once, tenfold = (scan_alone(arguments.small, path, device, times) for times in (1, 10))
    return {
        "base_peak_gib": scan_alone(arguments.base, path, device)["peak_gib"],
        "small_peak_gib": once["peak_gib"],
        "tenfold_time": tenfold["seconds"] / once["seconds"],
        "tenfold_memory": tenfold["peak_gib"] / once["peak_gib"],
    }


def explorer(model):
    from explorer import time_explorer

    return time_explorer(model)


def show(name, value, depth=0):
    if not isinstance(value, dict):
        print(
            f"{'  ' * depth}{name}: {value:.2f}" if isinstance(value, float) else f"{name}: {value}"
        )
    elif any(isinstance(inner, dict) for inner in value.values()):
        print(f"{'  ' * depth}{name}")
        for key, inner in value.items():
            show(key, inner, depth + 1)
    else:
        cells = (f"{k} {v:.2f}" if isinstance(v, float) else f"{k} {v}" for k, v in value.items())
        print(f"{'  ' * depth}{name}: {', '.join(cells)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", nargs="*", help="bracketed trees; default: the built-in ones")
    parser.add_argument("--base", default="google-bert/bert-base-uncased")
    parser.add_argument("--small", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--causal", default="openai-community/gpt2")
    parser.add_argument("--pairs", nargs="+", default=[], help="default: the built-in ones")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()

    path, device = arguments.treebank, arguments.device
    treebank = sl.read_treebank(*path)
    names = {"base": arguments.base, "small": arguments.small}
    base, small = (sl.load_model(name, device=device) for name in names.values())
    processor = torch.cpu.get_capabilities().get("cpu_name", "unknown")
    work = {
        "machine": lambda: {
            "processor": torch.cuda.get_device_name() if device == "cuda" else processor,
            "instructions": torch.backends.cpu.get_cpu_capability(),
            "cores": os.cpu_count(),
            "threads": torch.get_num_threads(),
            "torch": torch.__version__,
            "treebank": f"{treebank.name} ({sl.inspect(treebank)['sentences']} sentences)",
            **names,
        },
        "base": lambda: against_floor(base, treebank, arguments.methods, device),
        "small": lambda: against_floor(small, treebank, arguments.methods, device),
        "precision": lambda: precisions(base, treebank, device),
        "peers": lambda: {
            "base": against_peers(base, treebank, device),
            "small": against_peers(small, treebank, device),
        },
        "memory": lambda: memory(arguments, path, device),
        "large": lambda: large_model(path, device),
        "start": lambda: start_up(arguments.base, path),
        "explorer": lambda: explorer(base),
        "parser": lambda: time_parsers(base, treebank),
        "judge": lambda: time_judging(arguments.causal, arguments.pairs, device),
    }
    found = {}
    for part in ("machine", *arguments.parts):
        found[part] = work[part]()
        if not arguments.json:
            show(part, found[part])
    if arguments.json:
        print(json.dumps(found))


if __name__ == "__main__":
    main()
