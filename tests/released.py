"""The first release's job folders, the commands that made them, and what must still hold."""

from pathlib import Path

import pytest

JOBS = Path(__file__).with_name("fixtures") / "v1/jobs"
FINETUNE = ["finetune", "base", "custom", "--data", "toy", "--epochs", 4, "--batch-size", 8]
FINETUNE += ["--learning-rate", 2e-2, "--max-length", 16, "--snapshots", 1, "--device", "cpu"]
ABLATE = ["ablate", "finetune", "custom", "--data", "toy", "--random", 2]
COMMANDS = {
    "finetune": FINETUNE,
    "compare": ["compare", "scan-base", "scan-tuned"],
    "ablate": [*ABLATE, "--ranking", "scan-base"],
    "ablate-heads": [*ABLATE, "--heads", "0.1,1.2"],
    "study": ["study", "study.toml", "--device", "cpu"],
}


def assert_same(now, then, but=(), at=""):
    """Every key and, to a thousandth, the same figures; `but` names keys that may differ.

    That release's intervals did not allow for the choice of the best head, so those may be wider.
    """
    after_a_choice = ".verdict" in at or ".change.best." in at
    if isinstance(then, dict):
        assert now.keys() >= then.keys(), at
        for key in then.keys() - set(but):
            assert_same(now[key], then[key], but, f"{at}.{key}")
    elif isinstance(then, list):
        for ours, theirs in zip(now, then, strict=True):
            assert_same(ours, theirs, but, f"{at}[]")
    elif after_a_choice and at.endswith(".low"):
        assert now <= then + 1e-3, at
    elif after_a_choice and at.endswith(".high"):
        assert now >= then - 1e-3, at
    elif after_a_choice and at.endswith(".outcome"):
        assert now in (then, "ties"), at
    elif not (after_a_choice and at.endswith(".text")):  # a sentence that repeats the figures
        assert now == pytest.approx(then, abs=1e-3), at
