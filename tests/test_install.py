"""What an install brings, and one that cannot be written to."""

import runpy
import tomllib
from pathlib import Path

import sentencepiece
import sentencepiece_only
from packaging.requirements import Requirement

import syntaxlens as sl

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def test_the_base_install_reads_a_tokenizer_that_is_only_sentencepiece(tmp_path):
    assert "protobuf" in {Requirement(line).name for line in PROJECT["dependencies"]}
    sentencepiece_only.save(tmp_path)
    own = sentencepiece.SentencePieceProcessor(str(tmp_path / "spiece.model"))
    expected = [piece.strip("▁") or piece for piece in own.encode("a cat sat", out_type=str)]
    assert list(sl.attention(tmp_path, "a cat sat").pieces) == [*expected, "</s>"]


def test_the_ray_extra_has_the_client():
    (ray,) = map(Requirement, PROJECT["optional-dependencies"]["ray"])
    assert "client" in ray.extras


def test_a_decoder_runs_where_no_folder_can_hold_its_cache(tmp_path, monkeypatch):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops root too, as permissions would not
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "decoder.py").write_text(
        "from syntaxlens.compiled import compiled\n"
        "@compiled\n"
        "def double(number): return 2 * number\n"
    )
    double = runpy.run_path(str(tmp_path / "decoder.py"))["double"]
    assert double(21) == 42 and double.signatures and double.stats.cache_path is None
