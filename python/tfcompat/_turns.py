"""Lets threads take turns at work, such as tracing, that runs the user's code and so may nest in any order."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident

_changed = Condition()
_holders: dict[int, int] = {}  # The thread whose turn it is, by the id of the subject.
_awaited: dict[int, int] = {}  # The id of the subject, by the thread that waits for it.


def _may_enter(key: int, thread: int) -> bool:
    holder = _holders.get(key, thread)
    for _ in range(len(_awaited)):
        if holder != thread and holder in _awaited:
            holder = _holders.get(_awaited[holder], holder)
    return holder == thread


@contextmanager
def turn_at(subject: object) -> Iterator[None]:
    """Waits until no other thread is at work on `subject`.

    It does not wait for a thread that is itself waiting for this one. That thread stands still meanwhile, so the two
    behave as one that has recursed.
    """
    key, thread = id(subject), get_ident()
    is_outermost = _holders.get(key) != thread
    try:
        with _changed:
            try:
                _awaited[thread] = key
                _changed.wait_for(lambda: _may_enter(key, thread))
            finally:
                _awaited.pop(thread, None)
            _holders.setdefault(key, thread)
        yield
    finally:
        with _changed:
            if is_outermost and _holders.get(key) == thread:
                del _holders[key]
                _changed.notify_all()


def _forget_other_threads() -> None:
    global _changed, _holders, _awaited
    _changed, _awaited = Condition(), {}
    _holders = {key: thread for key, thread in _holders.items() if thread == get_ident()}


os.register_at_fork(after_in_child=_forget_other_threads)
