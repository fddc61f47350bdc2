"""Other ways to run the same model: ONNX Runtime, and a script like the published ones."""

import math
import tempfile
import time
from itertools import groupby

import numpy as np
import torch
import transformers
from scipy.spatial.distance import jensenshannon

import syntaxlens as sl

ONNX_BATCH = 1024  # pieces


class _States(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids):
        return self.model(ids).last_hidden_state


def onnx_forward(name: str, sentences: list[list[int]]) -> float:
    """Seconds for ONNX Runtime's bare pass in fp32: no attention out, no trees and no padding."""
    import onnxruntime

    model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        example, file = (torch.ones(2, 8, dtype=torch.long),), f"{folder}/model.onnx"
        torch.onnx.export(
            _States(model).eval(), example, file, dynamic_shapes=(sizes,), verbose=False
        )
        session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    batches = []
    for _, group in groupby(sorted(sentences, key=len), len):
        ids = np.array(list(group))
        batches += np.array_split(ids, math.ceil(ids.size / ONNX_BATCH))
    seconds = []
    for _ in range(2):  # the first pass warms it
        start = time.perf_counter()
        for ids in batches:
            session.run(None, {"ids": ids})
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def _spans(distances: np.ndarray, start: int = 0) -> set[tuple[int, int]]:
    if not len(distances):
        return set()
    at = int(distances.argmax())
    left, right = _spans(distances[:at], start), _spans(distances[at + 1 :], start + at + 1)
    return {(start, start + len(distances) + 1)} | left | right


def plain_script(name: str, treebank: sl.Treebank, device: str) -> tuple[float, np.ndarray]:
    """Luo's method as published scripts do it. Gives the seconds and each head's sentence F1."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager").to(device)
    start, scores = time.perf_counter(), []
    for sentence in (item for item in treebank.sentences if item.scorable):
        n = len(sentence.words)
        pieces = [tokenizer.encode(word, add_special_tokens=False) for word in sentence.words]
        members = np.repeat(np.eye(n), [len(ids) for ids in pieces], axis=1)
        ids = torch.tensor([[piece for ids in pieces for piece in ids]], device=device)
        with torch.no_grad():
            heads = torch.cat(model(ids, output_attentions=True).attentions).flatten(0, 1)
        gold = {(a, b) for a, b, _ in sentence.word_brackets()[1:] if b - a > 1}
        scores.append([])
        for attention in heads.cpu().numpy():
            words = members @ attention @ members.T / members.sum(1, keepdims=True)
            distances = np.nan_to_num(jensenshannon(words[:-1], words[1:], axis=1))
            distances += 1.5 * distances.mean() * np.linspace(1, 0, n - 1)
            spans = _spans(distances) - {(0, n)}
            both = len(spans) + len(gold)
            scores[-1].append(2 * len(spans & gold) / both if both else 1)
    return time.perf_counter() - start, 100 * np.mean(scores, axis=0)
