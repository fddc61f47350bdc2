import io
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy

import syntaxlens as sl
from syntaxlens.store import npz
from syntaxlens.store.matrices import read_matrices

GOOD = {"weights_0": np.eye(2)[None, None], "tokens_0": ["a", "b"]}
RUN = Path(__file__).parents[1] / "fixtures/v1/run"


def claim(path, name, shape, dtype):
    """Add an array that has a header and no data."""
    with zipfile.ZipFile(path, "a") as archive, archive.open(f"{name}.npy", "w") as member:
        header = {"descr": dtype, "fortran_order": False, "shape": shape}
        npy.write_array_header_1_0(member, header)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "message"),
    [
        ("weights_0", (1, 1, 500_000, 500_000), "<f4", "1,000,000,000,000 bytes, over the limit"),
        ("weights_0", (1, 1, 2, 2), "<f4", "claims 16 bytes and has 0"),
        ("tokens_0", (10**12,), "<U0", "more than 20,000 items"),
    ],
)
def test_a_header_is_not_believed(tmp_path, name, shape, dtype, message):
    np.savez(tmp_path / "m.npz", **{key: GOOD[key] for key in GOOD if key != name})
    claim(tmp_path / "m.npz", name, shape, dtype)
    with pytest.raises(sl.SyntaxlensError, match=message):
        read_matrices(tmp_path / "m.npz")


def test_the_limit_is_checked_before_unpacking_and_spares_a_file_that_is_large(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(npz, "MAX_UNPACKED_BYTES", 10**6)
    arrays = GOOD | {"weights_0": np.zeros((1, 1, 1000, 1000))}
    np.savez(tmp_path / "large.npz", **arrays)
    assert read_matrices(tmp_path / "large.npz")[0]["weights"].size == 10**6
    np.savez_compressed(tmp_path / "bomb.npz", **arrays)
    tracemalloc.start()
    try:
        with pytest.raises(sl.SyntaxlensError, match="over the limit of 1,000,000"):
            read_matrices(tmp_path / "bomb.npz")
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "arrays",
    [
        {"weights_0": np.eye(2)[None, None] * 1j},
        {"weights_0": np.eye(2).astype(str)[None, None]},
        {"tokens_0": "ab"},
        {"tokens_0": [1, 2]},
        {"tokens_0": np.full(2, 0xFFFFFFFF, np.uint32).view("U1")},
        {"owners_0": [0.5, 1.5]},
        {"is_word_0": ["True", "False"]},
        {"is_word_0": [1, -1]},
        {"view_0": ["heads", "heads"]},
        {"version": "one"},
    ],
    ids=lambda arrays: next(iter(arrays)),
)
def test_an_array_of_the_wrong_type_is_named(tmp_path, arrays):
    np.savez(tmp_path / "m.npz", **GOOD | arrays)
    with pytest.raises(sl.SyntaxlensError, match=rf"matrices \({next(iter(arrays))} "):
        read_matrices(tmp_path / "m.npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_file_gives_our_error_or_the_same_matrices(tmp_path, save):
    content, path = io.BytesIO(), tmp_path / "m.npz"
    save(content, **GOOD)
    whole = content.getvalue()
    for at in range(0, len(whole), 3):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                (found,) = read_matrices(path)
            except sl.SyntaxlensError as error:
                assert error.file == str(path)
            else:
                assert (found["weights"].tolist(), found["tokens"]) == (
                    [[[[1, 0], [0, 1]]]],
                    ["a", "b"],
                )


@pytest.mark.parametrize(
    ("change", "message"),
    [(None, "over the limit"), (lambda a: a[1:], "do not fit"), (np.str_, "holds str")],
)
def test_a_runs_shard_is_checked_too(tmp_path, change, message):
    path = shutil.copytree(RUN, tmp_path / "run") / "shards/00000.npz"
    with np.load(path) as stored:
        arrays = dict(stored)
    hits = arrays.pop("results_hits")
    np.savez(path, **arrays, **({"results_hits": change(hits)} if change else {}))
    if change is None:
        claim(path, "results_hits", (10**6, 10**6, 1), "<i2")
    with pytest.raises(sl.SyntaxlensError, match=f"this run is damaged .*{message}"):
        sl.load_run(tmp_path / "run")
