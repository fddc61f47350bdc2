"""Time `judge` against minicons, and the gradient of `--each-head` against `judge`."""

import importlib.util
import time
from statistics import median

import numpy as np
import torch
import transformers

from syntaxlens.corpora.pairs.reader import TableOptions, read_pairs
from syntaxlens.jobs.ablate.pairs import ablate_pairs
from syntaxlens.jobs.ablate.result import Masking
from syntaxlens.jobs.judge.work import run_judge
from syntaxlens.reading.language import language_model_of
from syntaxlens.store.folder import Running

BATCH_SIZES = 16, 32, 64, 128
TRIES = 3
MOST_PAIRS = 130


def minicons(name, device):
    from minicons.scorer import IncrementalLMScorer

    scorer = IncrementalLMScorer(name, device)
    return lambda texts: scorer.sequence_score(texts, lambda x: x.sum(0).item(), bos_token=True)


def plain_script(name, device):
    """What one would write: padded batches through transformers."""
    model = transformers.AutoModelForCausalLM.from_pretrained(name).to(device)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="right")
    tokenizer.pad_token = tokenizer.eos_token

    @torch.inference_mode()
    def score(texts):
        started = [tokenizer.bos_token + text for text in texts]
        inputs = tokenizer(started, padding=True, add_special_tokens=False, return_tensors="pt")
        log_probs = model(**inputs.to(device), use_cache=False).logits[:, :-1].log_softmax(-1)
        chosen = log_probs.gather(2, inputs["input_ids"][:, 1:, None])[..., 0]
        return (chosen * inputs["attention_mask"][:, 1:]).sum(1).tolist()

    return score


def timed(work):
    start = time.perf_counter()
    found = work()
    return time.perf_counter() - start, found


def time_judging(name, paths, device):
    """From the loaded model to the scores. paths: pairs; by default the built-in ones."""
    paradigms = {pair.paradigm for pair in read_pairs(paths, TableOptions(limit=1)).pairs}
    data = read_pairs(paths, TableOptions(limit=-(-MOST_PAIRS // len(paradigms))))
    model, how = language_model_of(name, device, "word"), Running(device, False, None)
    make_peer = minicons if importlib.util.find_spec("minicons") else plain_script
    score = make_peer(name, device)
    texts = [text for pair in data.pairs for text in (pair.good, pair.bad)]

    def judge():
        return run_judge(model, data, (), "zero", None, how)

    def each_head():
        return ablate_pairs(model, data, None, Masking(), 0, None, how)

    def peer(size):
        batches = (texts[start : start + size] for start in range(0, len(texts), size))
        return [value for batch in batches for value in score(batch)]

    score(texts[:8])
    by_size = {size: timed(lambda size=size: peer(size))[0] for size in BATCH_SIZES}
    best = min(by_size, key=by_size.get)
    # In turns, as a shared machine's speed drifts.
    rounds = [
        [timed(work) for work in (judge, each_head, lambda: peer(best))] for _ in range(TRIES)
    ]
    ours, gradient, theirs = (median(run[at][0] for run in rounds) for at in range(3))
    (_, judged), _, (_, scores) = rounds[0]
    margins = [pair.margin for pair in judged.results.scored]
    difference = np.abs(np.subtract(scores[::2], scores[1::2]) - margins).max()
    return {
        "judge": {"model": name, "pairs": len(margins), "seconds": ours},
        make_peer.__name__: {
            "batch_size": best,
            "seconds": theirs,
            "times_judge": theirs / ours,
            "largest_difference": float(difference),
        },
        "each_head": {
            "seconds": gradient,
            "times_judge": gradient / ours,
            "first_call_times_judge": rounds[0][1][0] / ours,
        },
    }
