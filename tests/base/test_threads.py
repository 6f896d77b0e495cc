"""Threads keep to their limits, change no result, and survive other threads and a fork."""

import multiprocessing
import os
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info

import ordinate as od
from ordinate._base.threads import (
    SETTING,
    give_up_if_stopped,
    parallel_map,
    single_blas_thread,
    thread_count,
)
from ordinate.numerics.tables.blocks import map_rows

DENSE = np.random.default_rng(0).poisson(np.linspace(0.01, 0.2, 450), (5000, 450)).astype(float)
TABLES = {
    "dense": DENSE,
    "sparse": sparse.csr_array(DENSE),
    "lazy": da.from_array(DENSE, (900, -1)),
}


def blas_threads(*_):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def scores(kind):
    return od.pca(TABLES[kind], 3).scores().to_numpy()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_limits_the_setting(monkeypatch):
    monkeypatch.setenv(SETTING, "64")
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert thread_count() == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize("setting", ["0", "many", "-1"])
def test_a_bad_setting_is_named(monkeypatch, setting):
    monkeypatch.setenv(SETTING, setting)
    with pytest.raises(ValueError, match=SETTING):
        scores("dense")


@pytest.mark.parametrize("kind", TABLES)
def test_one_thread_gives_the_same_bits_and_holds_blas_too(monkeypatch, kind):
    expected, before = scores(kind), blas_threads()
    monkeypatch.setenv(SETTING, "1")
    np.testing.assert_array_equal(scores(kind), expected)
    seen = set(map_rows(lambda *_: (threading.get_ident(), *blas_threads()), TABLES[kind]))
    assert seen == {(threading.get_ident(), 1)}
    assert blas_threads() == before


def test_the_last_caller_lifts_the_limit_that_another_thread_set():
    scores("dense")
    before, first, second = blas_threads(), single_blas_thread(), single_blas_thread()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()
            assert blas_threads() == {1}
    assert blas_threads() == before


@pytest.mark.slow
def test_concurrent_callers():
    expected, before = {kind: scores(kind) for kind in TABLES}, blas_threads()
    with ThreadPoolExecutor(6) as callers:
        for kind, found in zip([*TABLES] * 2, callers.map(scores, [*TABLES] * 2), strict=True):
            np.testing.assert_array_equal(found, expected[kind])
    assert blas_threads() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_threads_are_at_work():
    expected = [scores(kind) for kind in TABLES]
    unfinished = parallel_map(abs, range(20))
    next(unfinished)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.map_async(scores, TABLES).get(timeout=120), expected)
    assert list(unfinished) == list(range(1, 20))


def test_an_error_stops_the_other_calls():
    stop, begun = threading.Event(), []

    def work(item):
        begun.append(item)
        return stop.wait(60) if item else 1 / item

    with pytest.raises(ZeroDivisionError):
        list(parallel_map(work, range(1000), stop))
    assert len(begun) <= 2 * thread_count() + 1
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("ordinate")]


@pytest.mark.skipif(thread_count() < 2, reason="needs two threads")
def test_running_calls_give_up_on_an_interrupt():
    running, gave_up = threading.Event(), []

    def work(item):
        if item == 0:
            running.wait(60)
            raise KeyboardInterrupt
        running.set()
        try:
            for _ in range(6000):
                give_up_if_stopped()
                threading.Event().wait(0.01)
        except CancelledError:
            gave_up.append(item)
            raise

    with pytest.raises(KeyboardInterrupt):
        list(parallel_map(work, range(2)))
    assert gave_up == [1]
    assert list(parallel_map(lambda _: give_up_if_stopped(), range(4))) == [None] * 4
