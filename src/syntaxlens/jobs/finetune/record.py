"""What a fine-tuned model's folder records of how it was made: finetune.json."""

import math
from dataclasses import dataclass

from syntaxlens.errors import check_range

MAX_LENGTH = 128  # as in the published GLUE runs of BERT


@dataclass(frozen=True)
class Training:
    """The choices of a fine-tuning; the defaults are those of Devlin et al. (2019) for GLUE."""

    epochs: float = 3.0
    learning_rate: float = 2e-5
    batch_size: int = 32
    max_length: int = MAX_LENGTH
    seed: int = 0
    limit: int | None = None
    dev_limit: int | None = None
    snapshots: int = 0

    def __post_init__(self) -> None:
        for name, low, high in (
            ("epochs", 1e-6, 1000),
            ("learning_rate", 1e-12, 1),
            ("batch_size", 1, math.inf),
            ("max_length", 8, math.inf),
            ("seed", 0, 2**32 - 1),
            ("limit", 2, math.inf),
            ("dev_limit", 2, math.inf),
            ("snapshots", 0, 1000),
        ):
            check_range(name, getattr(self, name), low, high)
