import errno
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from released import assert_same

import syntaxlens as sl
from syntaxlens.store.files import locked

KILLED = """
import os, pathlib, signal, sys
import syntaxlens as sl

name, treebank, out, moment = sys.argv[1:]
rename = pathlib.Path.replace

def die():
    os.kill(os.getpid(), signal.SIGKILL)

last = {"writing": "00002.npz", "drawing": "layers.svg"}.get(moment)
pathlib.Path.replace = lambda path, to: die() if to.name == last else rename(path, to)
watch = lambda _, done, __: die() if moment == "scanning" and done > 256 else None
sl.scan(name, treebank, out=out, progress=watch)
"""


def interrupt(_label, done, _total):
    if done > 256:
        raise KeyboardInterrupt


def shards(out):
    return {path.name: path.stat().st_mtime_ns for path in (out / "shards").glob("*.npz")}


def test_a_scan_killed_at_three_moments_equals_the_uninterrupted_one(
    tiny_name, long_treebank, tmp_path
):
    out, done = tmp_path / "run", {}
    for moment, count in (("scanning", 1), ("writing", 2), ("drawing", 4)):
        process = subprocess.run(
            [sys.executable, "-c", KILLED, tiny_name, long_treebank, out, moment]
        )
        assert process.returncode == -9
        assert len(shards(out)) == count
        assert done.items() <= shards(out).items()
        done = shards(out)
        with pytest.raises(sl.SyntaxlensError, match="unfinished"):
            sl.load_run(out)
    assert (
        sl.scan(tiny_name, long_treebank, out=out).to_dict()
        == sl.scan(tiny_name, long_treebank).to_dict()
    )
    assert shards(out) == done
    assert not list(out.rglob("*.partial"))


@pytest.mark.usefixtures("blank_figures")
def test_a_full_disk_loses_only_the_shard_in_hand(tiny, long_treebank, tmp_path, monkeypatch):
    def full(_):
        if shards(tmp_path):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(sl.SyntaxlensError, match="No space"):
        patch.setattr(os, "fsync", full)
        sl.scan(tiny, long_treebank, out=tmp_path)
    assert (
        sl.scan(tiny, long_treebank, out=tmp_path).results == sl.scan(tiny, long_treebank).results
    )


@pytest.mark.usefixtures("blank_figures")
def test_changes_are_never_mixed_into_an_unfinished_run(tiny, tiny_name, long_treebank, tmp_path):
    treebank = sl.read_treebank(long_treebank)
    with pytest.raises(KeyboardInterrupt):
        sl.scan(tiny, treebank, out=tmp_path, progress=interrupt)
    for model, gold, options, named in (
        (tiny, treebank, {"bias": 1}, "bias 1.5, not 1.0"),
        (tiny, replace(treebank, sentences=treebank.sentences[::-1]), {}, "made with treebank"),
        (sl.load_model(tiny_name, random_weights=True), treebank, {}, "made with model revision"),
    ):
        with pytest.raises(sl.SyntaxlensError, match=named):
            sl.scan(model, gold, out=tmp_path, **options)
    (tmp_path / "notes.txt").write_text("mine")
    assert (
        sl.scan(tiny, out=tmp_path, bias=1, overwrite=True).results == sl.scan(tiny, bias=1).results
    )
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.usefixtures("blank_figures")
def test_a_second_writer_and_a_users_own_files_are_refused(tiny, tmp_path):
    with locked(tmp_path), pytest.raises(sl.SyntaxlensError, match="another process"):
        sl.scan(tiny, out=tmp_path)
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(sl.SyntaxlensError, match="would replace"):
        sl.scan(tiny, out=tmp_path, overwrite=True)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def finished(tiny, long_treebank, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    sl.scan(tiny, long_treebank, limit=300, out=out)
    return out


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda out: (out / "shards/00001.npz").unlink(), "damaged"),
        (lambda out: (out / "shards/00001.npz").write_bytes(b""), "damaged"),
        (lambda out: flip_a_byte(out / "shards/00001.npz"), "damaged"),
        (lambda out: shutil.copy(out / "shards/00000.npz", out / "shards/00001.npz"), "damaged"),
        (lambda out: (out / "run.json").unlink(), "damaged"),
        (lambda out: (out / "run.json").write_text("{"), "damaged"),
        (lambda out: edit(out / "run.json", '"bias": 1.5', '"bias": 2'), "damaged"),
        (lambda out: edit(out / "run.json", '"version": 1', '"version": 99'), "upgrade"),
    ],
)
def test_damage_is_reported(finished, tmp_path, damage, message):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    damage(tmp_path)
    with pytest.raises(sl.SyntaxlensError, match=message):
        sl.load_run(tmp_path)


@pytest.mark.parametrize("name", ["run", "dependency-run"])
def test_a_run_of_format_version_1_opens_whole(name):
    folder = Path(__file__).parents[1] / "fixtures/v1" / name
    scan, stored = sl.load_run(folder), json.loads((folder / "summary.json").read_text())
    assert_same(scan.to_dict(), stored)
    for sentence, trees in scan._run.trees():
        nodes = sentence.tokens if scan._run.over_tokens else sentence.words
        assert trees.shape == (4, len(nodes), 2)
        assert sentence.brackets or sentence.governors
