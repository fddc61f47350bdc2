import pytest

from syntaxlens.corpora.folders import find_files
from syntaxlens.errors import SyntaxlensError, SyntaxlensWarning


@pytest.fixture
def folder(tmp_path):
    names = "b.mrg a/z.MRG license_deal.mrg README.md LICENSE-CC-BY-4.0 .DS_Store b.mrg~ .git/x"
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_a_folder_gives_its_files_sorted_without_documentation_or_hidden_ones(folder):
    (folder / "a" / "loop").symlink_to(folder)
    found = find_files([folder])
    assert found.files == tuple(folder / name for name in ("a/z.MRG", "b.mrg", "license_deal.mrg"))
    assert len(found.passed_over) == 5


def test_a_pattern_gives_the_same_files_whether_we_expand_it_or_the_shell(folder):
    expected = find_files([folder]).files
    assert find_files([folder / "*"]).files == expected
    assert find_files(sorted(folder.glob("[!.]*"))).files == expected
    assert find_files([folder / "**" / "*.MRG"]).files == expected[:1]


def test_a_file_named_twice_is_read_once(folder):
    with pytest.warns(SyntaxlensWarning, match="more than once"):
        assert len(find_files([folder / "b.mrg", folder / "a" / ".." / "b.mrg"]).files) == 1


@pytest.mark.parametrize("name", ["absent.mrg", "*.absent", "x" * 5000, "b.mrg/below"])
def test_a_missing_path_is_named(folder, name):
    with pytest.raises(SyntaxlensError, match="no such file"):
        find_files([folder / name])
