import pytest

from syntaxlens import read_treebank


@pytest.fixture
def read(tmp_path):
    """Read a treebank from its text: read("(S (NN a) (NN b))", skip_bad=True)"""

    def from_text(text, **options):
        path = tmp_path / "trees.txt"
        path.write_text(text, encoding="utf-8")
        return read_treebank(path, **options)

    return from_text
