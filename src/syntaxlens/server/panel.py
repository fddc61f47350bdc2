"""A panel of the page: one model's tree of a sentence, and a matrix beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from syntaxlens.draw.attention import attention_svg
from syntaxlens.draw.page import drawing_html, render
from syntaxlens.draw.svg import right_to_left
from syntaxlens.draw.trees.svg import tree_svg
from syntaxlens.server.lens import Matrix
from syntaxlens.server.scores import Scores, written
from syntaxlens.trees import Sentence, TreebankInfo


@dataclass(frozen=True)
class Panel:
    """sentence: as it was typed, or with its gold tree if it is from a `treebank`.

    scores: the tree's. There are none without a gold tree of its kind.
    label: the phrase label or relation that stands out.
    remark: on the scores.
    reading: how the panel was made, in whole sentences.
    tree_name, matrix_name: the same in a few words, for the downloads.
    """

    tree: Sentence
    sentence: Sentence
    treebank: TreebankInfo | None = None
    scores: Scores = field(default_factory=dict)
    label: str = ""
    remark: str = ""
    model: str = ""
    reading: str = ""
    tree_name: str = ""
    matrix: Matrix | None = None
    matrix_name: str = ""
    unit: str = "words"

    def to_html(self, caveats: Sequence[str]) -> Markup:
        drawings = [self._tree_drawing(caveats)]
        if self.matrix is not None:
            drawings.append(self._matrix_drawing(self.matrix))
        return render(
            "explorer_panel.html",
            title=self.model,
            reading=f"{self.reading} {self.remark}".strip(),
            caveats=caveats,
            drawings=drawings,
            from_right=right_to_left(self.sentence.words),
        )

    @property
    def _sentence_name(self) -> str:
        if self.treebank is None:
            return " ".join(self.sentence.words[:4])
        return f"sentence {self.sentence.id}"

    def _tree_drawing(self, caveats: Sequence[str]) -> Markup:
        if self.treebank is None:
            title, picture = "Tree", tree_svg(self.tree)
        elif not self.scores:
            title = f"Sentence {self.sentence.id}; gold is of the other kind"
            picture = tree_svg(self.tree)
        else:
            scores = ", ".join(f"{name}: {written(score)}" for name, score in self.scores.items())
            title = f"Sentence {self.sentence.id}, against gold ({scores})"
            picture = tree_svg(self.tree, self.sentence, self.label)
            caveats = [*caveats, self.treebank.caveat]
        subject = self.model, self.tree_name, self._sentence_name
        about = f"{self.model}: {self.tree_name}."
        return drawing_html("tree", title, picture, subject, caveats, about)

    def _matrix_drawing(self, matrix: Matrix) -> Markup:
        picture = attention_svg(matrix.weights, matrix.labels, tokens=matrix.tokens)
        title, about = f"Attention between {self.unit}", f"{self.model}: {self.matrix_name}."
        subject = self.model, self.matrix_name, self._sentence_name
        return drawing_html("attention", title, picture, subject, about=about)
