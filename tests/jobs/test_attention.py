import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from brute_force import word_matrix
from PIL import Image

import syntaxlens as sl
from syntaxlens.corpora.treebanks.reader import BUILT_IN
from syntaxlens.draw import attention_figure


def f1(scan):
    return pytest.approx([result["sentence_f1"] for result in scan["results"]], abs=0.05)


@pytest.mark.parametrize(
    ("saving", "scanning"),
    [
        ([], ["--method", "closure"]),
        ([], ["--method", "split", "--view", "rollout"]),
        (["--view", "rollout"], ["--method", "split", "--view", "rollout"]),
        (["--words"], ["--method", "closure"]),
        (["--punctuation", "drop", "--no-special-tokens"], []),
    ],
)
def test_saved_matrices_scan_as_the_model_does(tiny_name, cli, tmp_path, saving, scanning):
    assert cli("attention", tiny_name, BUILT_IN, *saving, "--out", tmp_path / "m.npz").status == 0
    saved, direct = (
        cli("scan", m, *scanning, "--json").json for m in (tmp_path / "m.npz", tiny_name)
    )
    assert [result["sentence_f1"] for result in saved["results"]] == f1(direct)


def test_word_matrices(tiny):
    attention = sl.attention(tiny, "Otters frolic merrily")
    expected = word_matrix(attention.weights[1, 1], attention.owners, 3)
    np.testing.assert_allclose(attention.to_words().weights[1, 1], expected, atol=1e-6)


def test_a_file_from_plain_numpy(cli, tmp_path):
    weights = np.kron(np.eye(2), np.full((2, 2), 0.5))[None, None]
    np.savez(tmp_path / "m.npz", weights_0=weights, tokens_0=["a", "b", "c", "d"])
    printed = cli("parse", tmp_path / "m.npz", "--method", "split", "--heads", "0.0").out
    assert printed == "(X (X (X a) (X b)) (X (X c) (X d)))\n"
    assert "no matrices for" in cli("scan", tmp_path / "m.npz").error


def test_a_file_of_format_version_1_opens_whole():
    path = Path(__file__).parents[1] / "fixtures/v1/matrices.npz"
    (saved,) = sl.load_model(path)._source._items
    assert saved.pieces == ("[CLS]", "otter", "##s", "swim", ".", "[SEP]")
    assert (saved.owners, saved.weights.shape) == ((-1, 0, 0, 1, 2, -1), (2, 2, 6, 6))
    assert sl.parse(path, method="split")[0].tokens == ("Otters", "swim", ".")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"weights_0": np.eye(2), "tokens_0": ["a", "b"]}, "shape"),
        ({"weights_0": [[[[1, 1], [0, 0]]]], "tokens_0": ["a", "b"]}, "transposed"),
        ({"weights_0": [[[[np.nan, 0], [0, 1]]]], "tokens_0": ["a", "b"]}, "no attention"),
        ({"weights_0": [[np.eye(2)]], "tokens_0": ["a"], "owners_0": [0, 1]}, "names no token"),
        ({"weights_0": [[np.eye(2)]], "tokens_0": np.array(["a", None])}, "never read"),
        ({"weights_0": [[np.eye(2)]]}, "tokens_0"),
        ({"version": 2}, "newer"),
    ],
)
def test_bad_files(cli, tmp_path, arrays, message):
    np.savez(tmp_path / "m.npz", **arrays)
    assert message in cli("parse", tmp_path / "m.npz").error


def test_the_heat_map_names_the_pieces(tiny_name, cli, tmp_path):
    command = "attention", tiny_name, "--text", "Otters swim.", "--out", tmp_path / "map.svg"
    assert "the rollout up to layer 0." in cli(*command, "--view", "rollout", "--layer", 0).out
    assert {"otter", "##s"} <= set(ElementTree.parse(tmp_path / "map.svg").getroot().itertext())
    assert "--overwrite" in cli(*command).error


def test_one_sentence_with_different_matrices():
    pairs, tail = np.kron(np.eye(2), np.full((2, 2), 0.5)), np.eye(4)
    both = [sl.Attention(weights[None, None], list("abcd")) for weights in (pairs, tail)]
    alone = [sl.parse(item, method="split")[0].spans for item in both]
    assert [tree.spans for tree in sl.parse(both, method="split")] == alone != alone[::-1]
    with pytest.raises(sl.SyntaxlensError, match="several different matrices"):
        sl.parse(both, "a b c d")


def test_a_signature_does_not_claim_to_know_what_matrices_saw(tiny):
    treebank = sl.read_treebank()
    words = [sl.attention(tiny, sentence).to_words() for sentence in treebank.sentences[:2]]
    signature = sl.scan(words, treebank, limit=2).signature
    assert "punctuation:as-saved" in signature
    assert "special_tokens" not in signature


def test_a_png_is_dark_where_a_row_attends_to_a_column(tmp_path):
    weights = np.zeros((2, 2, 3, 3))
    weights[0, 1, 0, 2] = 1  # the top right cell
    weights[1, :, 2, 0] = 1  # the bottom left cell
    attention, corners = sl.Attention(weights, ["a", "b", "c"]), []
    for place in ((0, 1), ()):
        attention.save_picture(tmp_path / "map.PNG", *place)
        pixels = np.asarray(Image.open(tmp_path / "map.PNG"))
        assert (pixels[0, 0] == 255).all()
        corners.append(np.argwhere((pixels[..., :3] == (0x00, 0x72, 0xB2)).all(-1))[0])
    two_cells = 2 * 18 / 72 * 300  # of 18 points, at 300 dots an inch
    assert corners[1] - corners[0] == pytest.approx([two_cells, -two_cells], abs=3)


def test_a_pdf_from_the_command_line(tiny_name, cli, tmp_path):
    command = "attention", tiny_name, "--text", "Otters swim.", "--out", tmp_path / "map.pdf"
    answer = cli(*command, "--heads", "1.0").out.splitlines()[0]
    assert answer.endswith("map.pdf shows the attention of head 1.0 (layer 1, head 0).")
    sl.attention(tiny_name, "Otters swim.").save_picture(tmp_path / "same.pdf", 1, 0)
    content = (tmp_path / "map.pdf").read_bytes()
    assert content.startswith(b"%PDF") and content == (tmp_path / "same.pdf").read_bytes()
    assert "this file exists" in cli(*command).error
    assert ".pdf, .png, .svg or .npz" in cli(*command[:-1], tmp_path / "map.jpg").error


def test_a_pictures_words_stay_text():
    words = ["$x^{$", r"\frac", "مرحبا", "a\x1b[31m", "x" * 99]
    figure = attention_figure._figure(np.eye(5), words, range(5))
    figure.savefig(io.BytesIO(), format="pdf")  # as mathematics, the first word would fail here
    shown = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert shown == [*words[:3], r"a\x1b[31m", "x" * 39 + "…"]


def test_a_letter_that_no_font_has_is_reported_once(tmp_path):
    attention = sl.Attention(np.eye(2)[None, None], ["žluť", "\U00013000"])  # a hieroglyph
    with pytest.warns(Warning) as caught:
        attention.save_picture(tmp_path / "map.png")
    (warning,) = caught
    assert "lack 1 character, such as \U00013000" in str(warning.message)


def test_a_matplotlib_that_cannot_write_from_the_right_is_reported(monkeypatch, tmp_path):
    monkeypatch.setattr(attention_figure, "_SHAPES_ARABIC", False)
    with pytest.warns(sl.SyntaxlensWarning, match="backwards"):
        sl.Attention(np.ones((1, 1, 1, 1)), ["שלום"]).save_picture(tmp_path / "map.png")
