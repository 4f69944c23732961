"""Tests that crash in an extension, or hang."""

import queue
import threading

import bound
import pytest


@pytest.mark.parametrize("name", ["get", "set", "twice", "named"])
def test_call(name: str) -> None:
    getattr(bound, name)(1 << 40)  # in test_call


def test_lock() -> None:
    lock = threading.Lock()
    lock.acquire()
    lock.acquire()


def test_queue() -> None:
    queue.Queue[int]().get()
