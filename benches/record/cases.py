"""The jobs that `check` runs, and what their reports must say."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from processes import JOBS

SOURCES = JOBS.parents[2] / "testdata/record/src"
LAUNCHES = SOURCES / "launches.cu"
ENGINE = {"PYTHONPATH": str(SOURCES / "site-packages")}
TORCH, JAX, CUPY = (JOBS / f"{library}_jobs.py" for library in ("torch", "jax", "cupy"))

# The two reach the driver through different entry points.
BUILDS = {"static": [], "per_thread": ["--default-stream", "per-thread", "-cudart", "shared"]}
MARKER = re.compile(r"(?:#|//) (launch|captured|allocated|freed)$")


@dataclass(frozen=True)
class Fault:
    # None stands for any cause but `freed`.
    cause: str | None
    # None if no allocation is involved.
    kind: str | None
    # The variables that the report must name among the kernel's parameters.
    tensors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    name: str
    source: Path
    function: str
    # None for a healthy job.
    fault: Fault | None = None
    variables: dict[str, str] = field(default_factory=dict)
    # None for a Python job.
    build: str | None = None

    def marked_lines(self) -> dict[str, set[int]]:
        """The lines of the case's function, by the comment that ends them."""
        marked: dict[str, set[int]] = defaultdict(set)
        is_inside = False
        for number, line in enumerate(self.source.read_text().splitlines(), 1):
            if line and not line[0].isspace():
                is_inside = line.startswith((f"def {self.function}(", f"void {self.function}("))
            elif is_inside and (marker := MARKER.search(line)):
                marked[marker[1]].add(number)
        return marked


def _python(source: Path, function: str, fault: Fault | None = None, **variables: str) -> Case:
    return Case(f"{source.stem.removesuffix('_jobs')}-{function}", source, function, fault, variables)


FREED, PAST_END = Fault("freed", "device"), Fault("past_end", "device")
CUDA_FAULTS = {
    "freed": FREED,
    "past_end": PAST_END,
    "before_start": Fault("before_start", "device"),
    "pitched": Fault("past_end", "pitched"),
    "managed": Fault("freed", "managed"),
    "pinned": Fault("freed", "host"),
    "pool": Fault("freed", "stream_ordered"),
    "mapped": Fault("past_end", "mapped"),
    "unmapped": Fault("freed", "mapped"),
    "no_access": Fault(None, "mapped"),
    "reset": FREED,
    "graph": FREED,
    "graph_node": PAST_END,
    "graph_pool": Fault("past_end", "graph"),
    "cooperative": PAST_END,
    "ex": PAST_END,
    "buffer": PAST_END,
    "twice": PAST_END,
    "synced": PAST_END,
    "later": PAST_END,
    "thread": PAST_END,
}

# Python comes first: it takes longest, and runs while the CUDA programs compile.
CASES = [
    Case("triton-pages", SOURCES / "pages.py", "pages", Fault("bad_index", "device", ("cache", "table", "out"))),
    Case("triton-decode", SOURCES / "decode.py", "decode", Fault("freed", "device", ("state",)), ENGINE),
    Case("triton-prefill", SOURCES / "prefill.py", "prefill", Fault("past_end", "device", ("positions",)), ENGINE),
    _python(TORCH, "expandable", Fault("freed", "mapped"), PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True"),
    _python(TORCH, "malloc_async", Fault("freed", "stream_ordered"), PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync"),
    _python(TORCH, "backward", Fault(None, None)),
    _python(TORCH, "second_thread", FREED),
    _python(JAX, "borrowed", FREED, XLA_PYTHON_CLIENT_PREALLOCATE="false"),
    _python(CUPY, "overrun", Fault("past_end", "device", ("x", "out"))),
    *(_python(TORCH, function) for function in ("fork_after", "fork_before", "threads", "profiler", "graphs")),
    _python(JAX, "jit", XLA_PYTHON_CLIENT_PREALLOCATE="false"),
    _python(CUPY, "arrays"),
    *(
        Case(f"{build}-{function}", LAUNCHES, function, fault, build=build)
        for build in BUILDS
        for function, fault in CUDA_FAULTS.items()
    ),
]
