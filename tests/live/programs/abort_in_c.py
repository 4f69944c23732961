"""Aborts inside a C call, below a callback, while other threads wait in different ways."""
import ctypes
import os
import select
import threading
import time

held = threading.Lock()
held.acquire()
never_written, _ = os.pipe()
waits = [lambda: time.sleep(600), held.acquire, lambda: select.select([never_written], [], [])]
for wait in waits:
    threading.Thread(target=wait, daemon=True).start()
time.sleep(0.2)

libc = ctypes.CDLL(None)
compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda a, b: libc.abort())
libc.qsort((ctypes.c_int * 2)(2, 1), 2, 4, compare)
