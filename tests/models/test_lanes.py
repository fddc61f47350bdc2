"""Batches side by side give what they give one after another."""

import threading

import pytest
import torch

import syntaxlens as sl
from syntaxlens.models.lanes import side_by_side

pytestmark = pytest.mark.skipif(not torch.backends.openmp.is_available(), reason="no OpenMP")


@pytest.fixture(autouse=True)
def four_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


def test_lanes_share_the_threads_and_give_them_back():
    both = threading.Barrier(2, timeout=60)

    def work(number):
        both.wait()
        return number, torch.get_num_threads()

    with side_by_side(work, [7, 8]) as results:
        assert list(results) == [(7, 2), (8, 2)]
    assert torch.get_num_threads() == 4


def test_a_lanes_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), side_by_side(lambda n: 1 / n, [1, 0, 2, 3]) as results:
        list(results)
    assert torch.get_num_threads() == 4


@pytest.mark.parametrize("method", ["distance", "closure"])
def test_a_scan_does_not_depend_on_the_lanes(method, tiny):
    in_lanes = sl.scan(tiny, method=method, batch_size=128).results
    torch.set_num_threads(1)
    assert sl.scan(tiny, method=method, batch_size=128).results == in_lanes


def test_a_users_function_is_called_in_the_users_thread(tiny):
    threads = set()

    def own(matrix):
        threads.add(threading.current_thread())
        return matrix

    sl.scan(tiny, method=own, batch_size=512)
    assert threads == {threading.current_thread()}
