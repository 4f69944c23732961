"""A rank with two DataLoader workers. One of rank 1's never returns its item."""

import os
import time

from torch.utils.data import DataLoader, Dataset


class Items(Dataset):
    def __len__(self) -> int:
        return 8

    def __getitem__(self, index: int) -> int:
        if os.environ["RANK"] == "1" and index == 0:
            time.sleep(999)  # in fetch
        return index


for batch in DataLoader(Items(), num_workers=2):  # in loop
    time.sleep(999)  # in step
