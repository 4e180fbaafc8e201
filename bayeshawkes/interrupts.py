"""Ctrl-C around compiled code, which cannot act on it, and within callbacks from there, which lose it."""

import _thread
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

PATIENCE = 2.0


def interrupt_soon() -> None:
    """Raise a Ctrl-C again, once the callback that caught it has returned."""
    timer = threading.Timer(0.05, _thread.interrupt_main)
    timer.daemon = True
    timer.start()


@contextmanager
def prompt_interrupts(give_up: Callable[[], object]) -> Iterator[None]:
    """Ctrl-C ends the block in a KeyboardInterrupt. If compiled code holds it up, another thread calls `give_up`."""
    if threading.current_thread() is not threading.main_thread() or (
        signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    (reader, writer), noticed = socket.socketpair(), threading.Event()

    def interrupt(*_: object) -> None:
        noticed.set()
        raise KeyboardInterrupt

    def watch() -> None:
        with reader:
            while numbers := reader.recv(64):
                if signal.SIGINT in numbers and not noticed.wait(PATIENCE):
                    give_up()

    def unraisable(lost: Any) -> None:
        interrupt_soon() if lost.exc_type is KeyboardInterrupt else hook(lost)

    hook = sys.unraisablehook
    threading.Thread(target=watch, daemon=True).start()
    with writer:
        writer.setblocking(False)
        before = signal.set_wakeup_fd(writer.fileno())
        signal.signal(signal.SIGINT, interrupt)
        sys.unraisablehook = unraisable
        try:
            yield
        except Exception:
            if noticed.is_set():  # A library turned it into an error of its own.
                raise KeyboardInterrupt from None
            raise
        finally:
            sys.unraisablehook = hook
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.set_wakeup_fd(before)
