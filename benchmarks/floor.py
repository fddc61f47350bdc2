"""What a scan is measured against: the model's linear layers alone, and a plain script."""

import time
from itertools import cycle, islice

import numpy as np
import torch
import transformers
from scipy.spatial.distance import jensenshannon

import syntaxlens as sl

FLOOR_BATCH = {"cpu": 2048, "cuda": 16384}


class Floor:
    """Every linear layer of the encoder and nothing else, in large batches.

    A shared machine's speed drifts by a fifth within a minute. So the floor is timed in short
    samples between the batches of the job that it is compared with, the layers taking turns.
    """

    def __init__(self, module: torch.nn.Module) -> None:
        layers = [
            layer
            for name, layer in module.named_modules()
            if isinstance(layer, torch.nn.Linear) and "pooler" not in name
        ]
        device = layers[0].weight.device
        self._rows = FLOOR_BATCH[device.type]
        widths = {layer.in_features for layer in layers}
        self._inputs = {width: torch.randn(self._rows, width).to(device) for width in widths}
        self._weights = sum(layer.weight.numel() for layer in layers)
        self._turns, self._sample_size = cycle(layers), len(layers) // 3
        self.spent = self._products = 0.0

    def sample(self, *_: object) -> None:
        next(iter(self._inputs.values()))[0, 0].item()  # waits for a GPU
        start = time.perf_counter()
        with torch.inference_mode():
            for layer in islice(self._turns, self._sample_size):
                output = layer(self._inputs[layer.in_features])
                self._products += self._rows * layer.weight.numel()
            output[0, 0].item()
        self.spent += time.perf_counter() - start

    def seconds(self, pieces: int) -> float:
        return self.spent * pieces * self._weights / self._products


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
