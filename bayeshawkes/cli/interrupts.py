"""Ctrl-C during a long compiled call, which Python would only act on once the call returned."""

import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .output import remark

INTERRUPTED = 130
PATIENCE = 2.0


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """End the process if Ctrl-C has not reached Python after `PATIENCE` seconds. No file is open during such a call."""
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
                    remark("interrupted")
                    os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
    with writer:
        writer.setblocking(False)
        before = signal.set_wakeup_fd(writer.fileno())
        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.set_wakeup_fd(before)
