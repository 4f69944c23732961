"""Run by GDB: prints every thread's frames and variables as one line of JSON."""
import json

import gdb


def variables(frame):
    try:
        block = frame.block()
    except RuntimeError:
        return {}
    found = {}
    while block:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument or symbol.is_constant:
                try:
                    found.setdefault(symbol.name, str(symbol.value(frame)))
                except gdb.error:
                    found.setdefault(symbol.name, "<optimized out>")
        block = None if block.function else block.superblock
    return found


def frames(thread):
    thread.switch()
    frame = gdb.newest_frame()
    while frame:
        place = frame.find_sal()
        in_handler = frame.type() == gdb.SIGTRAMP_FRAME
        yield {
            "pc": hex(frame.pc()),
            "function": "<signal handler called>" if in_handler else frame.name(),
            "line": None if in_handler else place.line or None,
            "inlined": frame.type() == gdb.INLINE_FRAME,
            "variables": variables(frame),
        }
        frame = frame.older()


threads = gdb.selected_inferior().threads()
print(json.dumps({thread.ptid[1]: list(frames(thread)) for thread in threads}))
