"""One thread holds a mutex and wants the GIL, and the other holds the GIL and wants the mutex."""

import ctypes
import sys
import threading

# A thread that wants the GIL then sleeps in one long wait, and is never caught between two.
sys.setswitchinterval(1000)
releasing, keeping = ctypes.CDLL("./gil.so"), ctypes.PyDLL("./gil.so")
worker = threading.Thread(target=releasing.lock_and_return)
worker.start()
releasing.wait_until_locked()
print(f"worker {worker.native_id}\nmain {threading.get_native_id()}", flush=True)
keeping.let_return_and_lock()
