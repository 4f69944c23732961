"""Times tiny launches or training steps: `timed.py WORKLOAD UNITS [ROUNDS]`. cost.py describes the output."""

import os
import sys
import time
from collections.abc import Callable

import torch
from torch import nn

VOCABULARY, WIDTH, HEADS, LAYERS = 50304, 768, 12, 12
TOKENS = 1024
BATCHES = {"training": 16, "starved": 4}


def tiny_launches() -> Callable[[int], None]:
    x = torch.zeros(32, device="cuda")

    def work(launches: int) -> None:
        for _ in range(launches):
            x.add_(1)

    return work


def training(batch: int) -> Callable[[int], None]:
    """The shape of GPT-2 small."""
    with torch.device("cuda"):
        words, positions, norm = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(TOKENS, WIDTH), nn.LayerNorm(WIDTH)
        layers = [
            nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        ]
        mask = torch.full((TOKENS, TOKENS), -torch.inf).triu(1)
        text = torch.randint(VOCABULARY, (batch, TOKENS + 1))
    for table in (words, positions):
        nn.init.normal_(table.weight, std=0.02)
    optimizer = torch.optim.AdamW(nn.ModuleList([words, positions, norm, *layers]).parameters(), lr=1e-4)

    def work(steps: int) -> None:
        for _ in range(steps):
            with torch.autocast("cuda", torch.bfloat16):
                hidden = words(text[:, :-1]) + positions.weight
                for layer in layers:
                    hidden = layer(hidden, src_mask=mask, is_causal=True)
                logits = nn.functional.linear(norm(hidden), words.weight)
                loss = nn.functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    return work


def main(name: str, units: int, rounds: int | None) -> None:
    torch.manual_seed(0)
    work = tiny_launches() if name == "torch" else training(BATCHES[name])
    work(units)
    torch.cuda.synchronize()
    print("ready", os.getpid(), flush=True)
    for _ in range(rounds) if rounds else sys.stdin:
        # Takes the GPU back from the other process before the clock starts.
        torch.zeros(1, device="cuda")
        torch.cuda.synchronize()
        start = time.perf_counter()
        work(units)
        torch.cuda.synchronize()
        print("round", (time.perf_counter() - start) / units, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else None)
