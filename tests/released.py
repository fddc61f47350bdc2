"""The first release's job folders, and the commands that made them."""

from pathlib import Path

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
