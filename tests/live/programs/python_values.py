"""Crashes with many kinds of values among its locals, and writes what `repr` says of them."""

import collections
import ctypes
import dataclasses
import os
import types

LIMIT = 77


@dataclasses.dataclass
class Config:
    rate: float
    layers: list[int]


@dataclasses.dataclass(slots=True)
class Point:
    x: int
    y: int


class Name(str):
    pass


def step(count: int, *rest: int, label: str = "it's") -> None:
    numbers = [0, -1, 2**30, -(2**200), True, None, 1.5, 1e16, 1e-7, -0.0, float("inf"), 2j, 1 - 2.5j]
    texts = ("", "a\n\\\"'\x00", "größe", "日本", "🙂\ud800", b"\xff'a", ())
    table = {"one": (1,), 2: {3}, (4, 5): {}, "gone": 0, "empty": set()}
    del table["gone"]
    large = dict.fromkeys(range(190), 0)
    config, point = Config(0.25, [64, 8]), Point(3, 4)
    materialized = Config(0.5, [])
    vars(materialized)
    circle: list[object] = []
    circle.append(circle)
    with open("repr.txt", "w") as log:
        log.writelines(f"{name}={value!r}\n" for name, value in list(locals().items()) if name != "log")

    def closure() -> int:
        return count

    long = list(range(1000))
    ordered, name = collections.OrderedDict(a=1), Name("ann")
    space = types.SimpleNamespace(password="s3cr3t-attribute", user="ann")
    header, settings = "Bearer " + os.environ["HF_TOKEN"], {"api_key": "s3cr3t-entry", "max_tokens": 9}
    ctypes.string_at(8)
    late = (closure, long, ordered, name, space, header, settings, numbers, texts, large, config, point)
    print(late)


step(5, 6)
