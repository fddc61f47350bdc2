"""What a request can ask for. Models and runs are named by their numbers alone."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from syntaxlens.errors import SyntaxlensError

BOTH = "split + coattention"  # Mareček and Rosa's two trees
SAVED = "as saved in the run"

Order = Literal["best", "worst", "treebank"]
Item = TypeVar("Item")


class State(BaseModel):
    """One panel's controls. It shows `text`, or else the run's `sentence`.

    score: that of the run's map. If it is a label's recall, the label stands out in the trees.
    """

    model_config = ConfigDict(frozen=True)

    text: str = ""
    tokenized: bool = False
    run: NonNegativeInt | None = None
    sentence: NonNegativeInt | None = None
    model: NonNegativeInt | None = None
    recipe: str | None = None
    method: str = "split"
    view: str = "rollout"
    layer: NonNegativeInt = 0
    head: NonNegativeInt = 0
    unit: Literal["words", "pieces"] = "words"
    score: NonNegativeInt = 0

    @property
    def saved(self) -> bool:
        """Whether it asks for the run's own trees, which need no model."""
        return self.method == SAVED and self.recipe is None


class Listing(State):
    """A page of a run's sentences, scored by the trees that the panel draws in this state."""

    method: str = SAVED
    order: Order = "best"
    page: NonNegativeInt = 0


class PairState(BaseModel):
    """Two sentences for one model. masked: heads, as in `7.4,8.5`."""

    model: NonNegativeInt = 0
    good: str = ""
    bad: str = ""
    masked: str = ""


def pick(items: Sequence[Item], index: int | None, what: str) -> Item:
    """A number reaches only what the command line named."""
    if index is None or not 0 <= index < len(items):
        raise SyntaxlensError(f"this explorer has no such {what}; choose another")
    return items[index]
