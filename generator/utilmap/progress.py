"""Work that takes over a second shows progress on a terminal, and a caller can follow a study or a trial."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

DELAY = 1.0
_detail = ""

# Is told the stage, the steps done in it, and their number. An exception that it raises stops the work.
Progress = Callable[[str, int, int], object]
_follower: ContextVar[Progress | None] = ContextVar("follower", default=None)


def report(what: str, done: int, total: int) -> None:
    """May be called from anywhere; it shows only inside `working`."""
    global _detail
    _detail = f": {what} {done:,} of {total:,}"


def announce(stage: str, done: int, total: int) -> None:
    """Report it, and tell whoever follows the work."""
    report(stage, done, total)
    if progress := _follower.get():
        progress(stage, done, total)


@contextmanager
def followed_by(progress: Progress | None) -> Iterator[None]:
    token = _follower.set(progress)
    try:
        yield
    finally:
        _follower.reset(token)


@contextmanager
def working(label: str) -> Iterator[None]:
    """Print nothing inside the block."""
    global _detail
    _detail = ""
    if not sys.stderr.isatty():
        yield
        return
    finished = threading.Event()
    display = threading.Thread(target=_show, args=(label, finished), daemon=True)
    display.start()
    try:
        yield
    finally:
        finished.set()
        display.join()


def _show(label: str, finished: threading.Event) -> None:
    start = time.monotonic()
    if finished.wait(DELAY):
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(label), spinner="line") as status:
        while not finished.wait(0.2):
            status.update(Text(f"{label}{_detail} ({time.monotonic() - start:.0f} s)"))
