import errno
import io
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import syntaxlens as sl
from syntaxlens.recipes import feature_file as module
from syntaxlens.recipes.feature_file import feature_file


def test_threads_may_write_in_any_order_and_blocks_hold_every_sentence(monkeypatch):
    monkeypatch.setattr(module, "BLOCK", 5000)
    random = np.random.default_rng(0)
    values = [random.random((3, size), np.float32) for size in random.integers(1, 900, 50)]
    order = random.permutation(list(np.ndindex(50, 3))).tolist()
    with feature_file([own.size for own in values]) as file, ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda at: file.write(at[0], values[at[0]][at[1]], at[1]), order))
        blocks = [file.read(block) for block in file.blocks()]
        assert len(blocks) > 10
        assert np.array_equal(np.concatenate(blocks), np.concatenate(values, axis=None))


@pytest.mark.skipif(os.name == "nt", reason="there the file has a name until it is closed")
def test_the_file_has_no_name_that_a_kill_could_leave(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with feature_file([10]) as file:
        file.write(0, np.ones(10, np.float32))
        assert not list(tmp_path.iterdir())


def test_too_little_room_is_refused_with_the_largest_limit_that_fits(tiny, monkeypatch):
    first = sl.read_treebank().sentences[:15]
    room = sum(4 * 2 * 4 * len(item.words) ** 2 for item in first)  # bytes, features, heads, cells
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=room))
    with pytest.raises(sl.SyntaxlensError, match=r"set TMPDIR .* --limit 15 or less"):
        sl.fit(tiny, strategy="greedy", limit=16)
    assert sl.fit(tiny, strategy="greedy", limit=15).to_dict()["fitted_on"]["sentences"] == 15


def test_a_disk_that_fills_up_meanwhile_gives_one_line(cli, tiny_name, tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    error = cli("fit", tiny_name, "--out", tmp_path / "recipe.json").error
    assert "No space left on device; set TMPDIR" in error
    assert not list(tmp_path.iterdir())
