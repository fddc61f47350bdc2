"""Fine-tuning a classifier with the transformers Trainer."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from syntaxlens.errors import SyntaxlensError, first_line
from syntaxlens.models.classifier import Inputs, output_layer, padded
from syntaxlens.models.hub import quiet
from syntaxlens.models.network import Network
from syntaxlens.trees import Progress

CHECKPOINT_SECONDS = 180.0
POOL = 50  # batches that are sorted by length together
WARMUP = 0.1
WEIGHT_DECAY = 0.01


class CannotSave(SyntaxlensError):
    """The message is the library's cause. Each file format has its own error for a full disk."""


class CannotResume(SyntaxlensError):
    """The Trainer did not get from the checkpoint to a first step. The message is its cause."""


@dataclass(frozen=True)
class Saving:
    """snapshots: by step, a folder for the model. saved: called after each of either kind."""

    checkpoints: Path
    snapshots: Mapping[int, Path]
    resume_from: Path | None
    saved: Callable[[], object]


def schedule(lengths: Sequence[int], batch_size: int, epochs: float, seed: int) -> list[list[int]]:
    """Every batch of the whole run, in order: examples of like length, batches shuffled.

    The Trainer's own grouping draws on the global generator, so a resumed run would see other
    batches than an unbroken one, and it feeds them from long to short.
    """
    random = np.random.default_rng(seed)
    batches: list[list[int]] = []
    for _ in range(math.ceil(epochs)):
        order = random.permutation(len(lengths)).tolist()
        for start in range(0, len(order), POOL * batch_size):
            pool = slice(start, start + POOL * batch_size)
            order[pool] = sorted(order[pool], key=lengths.__getitem__)
        starts = random.permutation(range(0, len(order), batch_size))
        batches += [order[start : start + batch_size] for start in starts]
    return batches[: math.ceil(epochs * math.ceil(len(lengths) / batch_size))]


def train(
    classifier: Network,
    encoded: Sequence[Inputs],
    labels: Sequence[float],
    batches: Sequence[list[int]],
    learning_rate: float,
    seed: int,
    saving: Saving,
    progress: Progress | None,
) -> None:
    """Train in place."""
    network, device = classifier.model, classifier.device
    if device.index:
        advice = f"set CUDA_VISIBLE_DEVICES={device.index} instead"
        raise SyntaxlensError(f"training runs on the first GPU; {advice}")
    output = _StandardOutput(network, labels) if network.config.num_labels == 1 else None
    targets = output.targets if output else torch.tensor(labels)

    def collate(steps: list[list[int]]) -> dict[str, torch.Tensor]:
        inputs = padded(classifier, [encoded[index] for index in steps[0]])
        return {**inputs, "labels": targets[steps[0]]}

    def after_step(step: int) -> None:
        if step in saving.snapshots:
            save(classifier, saving.snapshots[step], output.weights() if output else None)
            saving.saved()
        if progress:
            progress("training", step, len(batches))

    on_gpu = device.type == "cuda"
    bf16 = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    arguments = _OneDevice(
        output_dir=str(saving.checkpoints),
        per_device_train_batch_size=1,  # an item of the dataset is a whole batch
        train_sampling_strategy="sequential",
        num_train_epochs=1,
        learning_rate=learning_rate,
        warmup_steps=WARMUP,
        weight_decay=WEIGHT_DECAY,
        optim="adamw_torch_fused",
        seed=seed,
        use_cpu=device.type == "cpu",
        bf16=bf16,
        fp16=on_gpu and not bf16,
        dataloader_pin_memory=on_gpu,
        remove_unused_columns=False,
        save_strategy="no",
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    steps = _Steps(after_step, saving)
    trainer = Trainer(network, arguments, collate, train_dataset=batches, callbacks=[steps])
    trainer.remove_callback(PrinterCallback)
    # The Trainer reads its optimiser's and generators' states with weights_only=True.
    try:
        with quiet():
            trainer.train(str(saving.resume_from) if saving.resume_from else None)
    except torch.OutOfMemoryError as error:
        advice = "lower --batch-size or --max-length, and add --overwrite"
        raise SyntaxlensError(f"out of memory; {advice}") from error
    except Exception as error:
        if steps.failure is None:
            raise
        raise steps.failure(first_line(error)) from error
    trainer.accelerator.unwrap_model(network, keep_fp32_wrapper=False)
    network.eval()
    if output:
        network.load_state_dict(output.weights())


def save(classifier: Network, folder: Path, weights: dict[str, torch.Tensor] | None = None) -> None:
    """An ordinary model folder: safetensors, configuration and tokenizer."""
    try:
        with quiet():
            classifier.model.save_pretrained(folder, state_dict=weights)
            classifier.tokenizer.save_pretrained(folder)
    except Exception as error:
        raise CannotSave(first_line(error)) from error


class _StandardOutput:
    """Numbers are learnt with mean 0 and deviation 1, so one learning rate suits any unit."""

    def __init__(self, network: torch.nn.Module, labels: Sequence[float]) -> None:
        self.network = network
        self.name, last = output_layer(network)
        self.shift = float(np.mean(labels)) if last.bias is not None else 0.0
        self.scale = float(np.sqrt(np.mean((np.asarray(labels) - self.shift) ** 2)))
        self.targets = torch.tensor((np.asarray(labels) - self.shift) / self.scale).float()

    def weights(self) -> dict[str, torch.Tensor]:
        """The model's weights, with the last layer scaled back to the labels' own unit."""
        weights = dict(self.network.state_dict())
        for name, shift in ((f"{self.name}.weight", 0.0), (f"{self.name}.bias", self.shift)):
            if name in weights:
                weights[name] = weights[name] * self.scale + shift
        return weights


class _OneDevice(TrainingArguments):
    """With several GPUs in sight the Trainer would multiply the batch size by their number."""

    @property
    def n_gpu(self) -> int:
        return min(int(super().n_gpu), 1)


class _Steps(TrainerCallback):
    """Saves by the clock: what a kill costs is time, not steps.

    failure: what an error of the Trainer means while it reads or writes a checkpoint.
    """

    def __init__(self, after_step: Callable[[int], None], saving: Saving) -> None:
        self.after_step, self.saved = after_step, saving.saved
        self.failure: type[SyntaxlensError] | None = CannotResume if saving.resume_from else None
        self.last_save = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.failure = None
        self.after_step(state.global_step)
        due = time.monotonic() - self.last_save >= CHECKPOINT_SECONDS
        if due and state.global_step < state.max_steps:
            control.should_save, self.last_save = True, time.monotonic()
            self.failure = CannotSave

    def on_save(self, *_: Any, **__: Any) -> None:
        self.failure = None
        self.saved()
