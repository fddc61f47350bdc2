"""Measurements that need a process of their own: start-up time, peak memory, growth."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "syntaxlens"]

_SCAN = """
import dataclasses, json, resource, sys, time
import syntaxlens as sl
name, path, times, device, precision = json.loads(sys.argv[1])
treebank = sl.read_treebank(*path)
treebank = dataclasses.replace(treebank, sentences=treebank.sentences * times)
model = sl.load_model(name, device=device, precision=precision)
sl.scan(model, treebank, limit=5)
start = time.perf_counter()
sl.scan(model, treebank).results
seconds = time.perf_counter() - start
if sys.platform == "linux":  # where ru_maxrss would count the parent's memory too
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps({"seconds": seconds, "peak_gib": peak / 2**30}))
"""


# Llama 3.2 1B's shape, with random weights.
_SAVE_LLAMA = """
import sys, torch, transformers
config = transformers.LlamaConfig(
    vocab_size=128256, hidden_size=2048, intermediate_size=8192, num_hidden_layers=16,
    num_attention_heads=32, num_key_value_heads=8, tie_word_embeddings=True,
)
model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
model.save_pretrained(sys.argv[1])
transformers.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(sys.argv[1])
"""


def scan_alone(
    name: str, path: list[str], device: str, times: int = 1, precision: str = "fp32"
) -> dict[str, float]:
    """The seconds and the peak memory of a scan of the treebank, repeated so many times."""
    command = [sys.executable, "-c", _SCAN, json.dumps([name, path, times, device, precision])]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def large_model(path: list[str], device: str) -> dict[str, float]:
    """A scan in bf16 of a model with 1.2 billion parameters that was saved so."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", _SAVE_LLAMA, folder], check=True, capture_output=True)
        weights = sum(file.stat().st_size for file in Path(folder).glob("*.safetensors"))
        return {"weights_gib": weights / 2**30, **scan_alone(folder, path, device, 1, "bf16")}


def _fastest(command: list[str], tries: int = 3) -> float:
    seconds = []
    for _ in range(tries):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def start_up(name: str, path: list[str]) -> dict[str, float]:
    """Seconds for whole commands. transformers loads most of itself only when a class is named."""
    sentence = "The keys to the cabinet are on the table."
    classes = "import torch; from transformers import AutoTokenizer, BertModel"
    return {
        "help": _fastest([*COMMAND, "--help"]),
        "inspect": _fastest([*COMMAND, "inspect"]),
        "inspect the treebank": _fastest([*COMMAND, "inspect", *path]),
        "import torch, transformers": _fastest(
            [sys.executable, "-c", "import torch, transformers"]
        ),
        "import those with BertModel": _fastest([sys.executable, "-c", classes]),
        "parse one sentence": _fastest([*COMMAND, "parse", name, "--text", sentence]),
    }
