"""Time scans against the floor, all in one run. `make bench` runs this; see docs/performance.md."""

import argparse
import json
import os
import time
import warnings
from dataclasses import replace

import numpy as np
import torch
from floor import Floor, plain_script
from processes import scan_alone, start_up

import syntaxlens as sl
from syntaxlens.methods.table import METHODS
from syntaxlens.models.source import Framing

PARTS = ("base", "small", "precision", "plain", "memory", "start", "explorer")


def with_chains(treebank):
    """The same sentences with some dependency trees, so that every method is timed on them."""
    sentences = tuple(
        replace(item, brackets=None, governors=tuple(range(-1, len(item.tokens) - 1)))
        for item in treebank.sentences
    )
    return replace(treebank, kind="dependency", sentences=sentences)


def time_scan(model, treebank, method, fp32=None):
    """A warm scan, from the loaded model to the scores: its seconds, its floor's, its results."""
    fp32 = fp32 or model
    sl.scan(model, treebank, method=method, limit=3)
    floor, start = Floor(fp32._source.model), time.perf_counter()
    results = sl.scan(model, treebank, method=method, progress=floor.sample).results
    seconds = time.perf_counter() - start - floor.spent
    return seconds, floor.seconds(count_pieces(fp32, treebank, method)), results


def count_pieces(model, treebank, method):
    entry = METHODS[method]
    sentences = [item for item in treebank.sentences if item.scorable]
    encoded = model._source.encode(sentences, Framing(entry.punctuation, entry.special_tokens))
    return sum(len(item.ids) for item in encoded)


def against_floor(model, treebank, methods):
    rows = {}
    for method in methods:
        gold = treebank if METHODS[method].kind == "constituency" else with_chains(treebank)
        seconds, floor, _ = time_scan(model, gold, method)
        rows[method] = {"seconds": seconds, "floor_seconds": floor, "times_floor": seconds / floor}
    return rows


def sentence_f1(results):
    return np.array([result["sentence_f1"] for result in results])


def precisions(name, model, treebank, device):
    seconds, floor, results = time_scan(model, treebank, "distance")
    rows = {}
    for precision in ("bf16", "int8"):
        try:
            with warnings.catch_warnings(record=True) as said:
                warnings.simplefilter("always", sl.SyntaxlensWarning)
                lower = sl.load_model(name, device=device, precision=precision)
        except sl.SyntaxlensError as error:
            rows[precision] = {"note": str(error)}
            continue
        faster, floor_then, found = time_scan(lower, treebank, "distance", model)
        drift = np.abs(sentence_f1(found) - sentence_f1(results))
        rows[precision] = {
            "times_faster": (seconds / floor) / (faster / floor_then),
            "mean_drift": drift.mean(),
            "largest_drift": drift.max(),
            **({"note": str(said[0].message)} if said else {}),
        }
    return rows


def against_script(name, model, treebank, device):
    seconds, floor, results = time_scan(model, treebank, "distance")
    slow, scores = plain_script(name, treebank, device)
    return {
        "seconds": slow,
        "times_floor": slow / floor,
        "times_scan": slow / seconds,
        "largest_difference": np.abs(scores - sentence_f1(results)).max(),
    }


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
        "base": lambda: against_floor(base, treebank, arguments.methods),
        "small": lambda: against_floor(small, treebank, arguments.methods),
        "precision": lambda: precisions(arguments.base, base, treebank, device),
        "plain": lambda: {
            "base": against_script(arguments.base, base, treebank, device),
            "small": against_script(arguments.small, small, treebank, device),
        },
        "memory": lambda: memory(arguments, path, device),
        "start": lambda: start_up(arguments.base, path),
        "explorer": lambda: explorer(base),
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
