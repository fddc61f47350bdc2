"""From a model's last states, or its logits, to the log-probabilities of given pieces."""

import torch

from syntaxlens.models.kernels import fastest

# So many logits stay in a processor's cache: of all pieces for some rows, or the other way round.
_LOT, _BLOCK = 1 << 20, 1024


def from_logits(logits: torch.Tensor, rows: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    """`logits.log_softmax(-1)[rows, answers]`, without a second copy of them all."""
    lot = max(1, _LOT // logits.shape[1]) if logits.is_cpu else len(logits)
    totals = torch.cat([part.logsumexp(-1) for part in logits.split(lot)])
    rows, answers = rows.to(logits.device), answers.to(logits.device)
    return logits[rows, answers] - totals[rows]


class BlockedOutput:
    """An output layer that takes the vocabulary in blocks, and so never holds all logits."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        self._weight = layer.weight.detach()
        bias = layer.bias if layer.bias is not None else torch.zeros(len(self._weight))
        self._bias = bias.detach()
        parts = zip(self._weight.split(_BLOCK), self._bias.split(_BLOCK), strict=True)
        self._blocks = [fastest(weight, bias, pack=True) for weight, bias in parts]

    def __call__(
        self, states: torch.Tensor, rows: torch.Tensor, answers: torch.Tensor
    ) -> torch.Tensor:
        totals = torch.stack([block(states).logsumexp(-1) for block in self._blocks]).logsumexp(0)
        logits = (states[rows] * self._weight[answers]).sum(-1) + self._bias[answers]
        return logits - totals[rows]
