"""A self-trained recipe: a parser's two files, for trees without labels. Free of torch."""

from dataclasses import dataclass, replace
from pathlib import Path

from syntaxlens.errors import check_choice
from syntaxlens.recipes.parser.file import ParserData, checksum_of
from syntaxlens.recipes.table import RECIPE_PUNCTUATION, STRATEGIES
from syntaxlens.recipes.weights_file import mismatch


@dataclass(frozen=True)
class StudentData(ParserData):
    """taught_by: the heads whose trees it learnt from. agreement: theirs, beyond position."""

    punctuation: str = "context"
    taught_by: tuple[str, ...] = ()
    agreement: float = 0.0

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, [n for n, s in STRATEGIES.items() if s.self_trains])
        check_choice("supervision", self.supervision, [STRATEGIES[self.strategy].supervision])
        check_choice("spacing", self.spacing, ["spaced"])
        check_choice("punctuation", self.punctuation, RECIPE_PUNCTUATION)

    def to_dict(self) -> dict[str, object]:
        return super().to_dict() | {"agreement": self.agreement}

    def with_weights(self, weights: bytes, recipe: Path) -> "StudentData":
        if checksum_of(self.kind, self.punctuation, self.network, weights) != self.checksum:
            raise mismatch(recipe)
        return replace(self, weights=weights)
