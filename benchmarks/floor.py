"""What a scan is measured against: the model's linear layers alone, and a plain script."""

import time

import numpy as np
import torch
import transformers
from scipy.spatial.distance import jensenshannon

import syntaxlens as sl

FLOOR_BATCH = {"cpu": 2048, "cuda": 16384}


def time_floor(module: torch.nn.Module, pieces: int) -> float:
    """Seconds for every linear layer of the encoder, in large batches, on this many pieces."""
    layers = [
        layer
        for name, layer in module.named_modules()
        if isinstance(layer, torch.nn.Linear) and "pooler" not in name
    ]
    device = layers[0].weight.device
    batches = -(-pieces // FLOOR_BATCH[device.type])
    rows = -(-pieces // batches)
    inputs = {
        layer.in_features: torch.randn(rows, layer.in_features).to(device) for layer in layers
    }
    with torch.inference_mode():
        layers[0](inputs[layers[0].in_features]).sum().item()
        start = time.perf_counter()
        for _ in range(batches):
            for layer in layers:
                output = layer(inputs[layer.in_features])
        output.sum().item()  # waits for a GPU
    return time.perf_counter() - start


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
