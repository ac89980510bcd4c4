"""Ctrl-C during a Dagster run."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_lost_interrupt() -> Iterator[None]:
    """Raise KeyboardInterrupt at the end if Ctrl-C was pressed inside.

    Dagster replaces the handler, and forgets an interrupt that comes after a run's last step. Python writes each
    signal to the wakeup file whatever the handler is.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        previous = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)
        writer.shutdown(socket.SHUT_WR)
        with reader.makefile("rb") as received:
            if signal.SIGINT in received.read():
                raise KeyboardInterrupt
