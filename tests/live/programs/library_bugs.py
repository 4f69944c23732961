"""Bugs of the user's that end in code which somebody else wrote. The first argument names one."""

import ctypes
import sys

import numpy
from numpy.lib.stride_tricks import as_strided


def rows() -> None:
    table = numpy.zeros((2, 3), numpy.float32)
    print(table.ctypes.data, flush=True)
    as_strided(table, shape=(999,), strides=(1 << 32,)).copy()  # in rows


def columns() -> None:
    as_strided(numpy.ones(4), shape=(999,), strides=(-(1 << 34),)).copy()  # in columns


def name() -> None:
    ctypes.string_at(16)  # in name


def label() -> None:
    ctypes.string_at(72)  # in label


globals()[sys.argv[1]]()
