from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, get_ident

from bayeshawkes.backend.threads import THREADED_EVENTS, each, on_cores


def stays_on_this_thread(_=None):
    return set(each(lambda _: get_ident(), range(4))) == {get_ident()}


def test_each_thread_has_its_own_number_of_cores():
    with on_cores(3, THREADED_EVENTS), ThreadPoolExecutor(1) as pool:
        assert pool.submit(stays_on_this_thread).result()
        assert all(each(stays_on_this_thread, range(3)))
        with on_cores(3, THREADED_EVENTS - 1):
            assert stays_on_this_thread()
        assert sorted(each(Barrier(3).wait, [30] * 3)) == [0, 1, 2]  # All three must be waiting at once.
    assert stays_on_this_thread()
