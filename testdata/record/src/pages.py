"""A Triton kernel that follows a stale entry of a page table."""

import torch
import triton
import triton.language as tl


@triton.jit
def sum_pages(
    cache: tl.tensor, table: tl.tensor, out: tl.tensor, page_stride: tl.tensor, PAGES: tl.constexpr, WIDTH: tl.constexpr
) -> None:
    request = tl.program_id(0)
    columns = tl.arange(0, WIDTH)
    total = tl.zeros((WIDTH,), tl.float32)
    for slot in range(PAGES):
        page = tl.load(table + request * PAGES + slot).to(tl.int64)
        total += tl.load(cache + page * page_stride + columns)
    tl.store(out + request * WIDTH + columns, total)


def pages() -> None:
    # They are filled on the host, so that the dump holds no kernel of PyTorch's.
    cache = torch.ones(1024, 16384).cuda()  # allocated
    table = torch.arange(32, dtype=torch.int32).reshape(4, 8)
    table[2, 5] = 1_000_000
    table, out = table.cuda(), torch.empty(4, 128, device="cuda")
    sum_pages[(4,)](cache, table, out, cache.stride(0), PAGES=8, WIDTH=128)  # launch
    torch.cuda.synchronize()


if __name__ == "__main__":
    pages()
