import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import apdviz
from apdviz.threads import meanwhile, serial_blas, thread_map
from tests.helpers import example_path


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("APDVIZ_THREADS", "3")


def squares(count):
    return thread_map(lambda n: sum(thread_map(abs, [n] * n)), range(count))


def test_nested_maps_from_several_callers_keep_their_order():
    with ThreadPoolExecutor(4) as tabs:
        assert list(tabs.map(squares, [40] * 8)) == [[n * n for n in range(40)]] * 8


def test_an_error_on_a_helper_reaches_the_caller():
    caller, everyone = threading.current_thread(), threading.Barrier(3, timeout=30)

    def fail_elsewhere(_):
        everyone.wait()
        if threading.current_thread() is not caller:
            raise apdviz.InputError("from a helper")

    with pytest.raises(apdviz.InputError, match="from a helper"):
        thread_map(fail_elsewhere, range(3))
    assert squares(3) == [0, 1, 4]


def test_work_is_done_while_every_helper_is_busy():
    release, done = threading.Event(), []
    with meanwhile(release.wait), meanwhile(release.wait):
        with meanwhile(lambda: done.append(True)):
            assert squares(3) == [0, 1, 4]
        release.set()
    assert done == [True]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_a_forked_process_gets_helpers_of_its_own():
    squares(5)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(squares, (3,)).get(30) == [0, 1, 4]


def test_blas_gets_its_threads_back_in_whatever_order_callers_finish():
    with threadpool_limits(2, "blas"):
        before, first, second = threadpool_info(), serial_blas(), serial_blas()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threadpool_info() != before
        second.__exit__(None, None, None)
        assert threadpool_info() == before


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    def maps():
        path = example_path("Mg-MOF-74")
        return apdviz.predict(path, "Xe"), apdviz.simulate(path, "Xe", chains=2)

    model, gcmc = maps()
    monkeypatch.setenv("APDVIZ_THREADS", "1")
    serial_model, serial_gcmc = maps()
    assert np.array_equal(gcmc.grid.values, serial_gcmc.grid.values)
    assert np.allclose(model.grid.values, serial_model.grid.values, 1e-3, 1e-9)
