"""Compiled exp, log and powers against NumPy."""

from itertools import product

import numba
import numpy as np
import pytest

from hfpn_studio.compiler.kernels import Kernels
from hfpn_studio.compiler.native import LANES, call
from hfpn_studio.compiler.program import Assign, Program, Rows, symbols
from hfpn_studio.expressions.tree import node

X, Y, RESULT = symbols("v", 3)
RANDOM = np.random.default_rng(0)
SPECIAL = [0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -3.0, 0.5, -0.5, np.inf, -np.inf, np.nan, 1e-300, 1e300]


@numba.njit
def _run_each(address, workspaces):
    for index in range(len(workspaces)):
        call(address, workspaces[index], 1)


def compiled(tree, x, y=0.0):
    kernels = Kernels({"f": Program([Assign(RESULT, tree)])}, Rows([X, Y, RESULT]), LANES)
    workspaces = np.zeros((-(-len(x) // LANES), kernels.rows, LANES))
    for row, values in enumerate(np.broadcast_arrays(x, y)):
        workspaces[:, row] = np.resize(values, workspaces[:, row].shape)
    _run_each(kernels.addresses["f"], workspaces)
    return workspaces[:, 2].ravel()[: len(x)]


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def test_exp():
    x = np.concatenate(
        [SPECIAL, [709.78, 709.79, -745.1, -745.2], RANDOM.uniform(-750, 750, 5000), RANDOM.normal(size=5000)]
    )
    np.testing.assert_allclose(compiled(node("exp", X), x), np.exp(x), rtol=1e-15, atol=1e-323)


def test_log():
    x = np.concatenate(
        [SPECIAL, [5e-324, 1.7e308], np.exp(RANDOM.uniform(-744, 709, 5000)), RANDOM.normal(1, 0.2, 5000)]
    )
    np.testing.assert_allclose(compiled(node("log", X), x), np.log(x), rtol=1e-15)


def test_power():
    x, y = np.exp(RANDOM.uniform(-20, 20, 5000)), RANDOM.uniform(-10, 10, 5000)
    np.testing.assert_allclose(compiled(node("^", X, Y), x, y), x**y, rtol=1e-13)


def test_powers_of_special_values():
    x, y = np.transpose(list(product(SPECIAL, SPECIAL)))
    np.testing.assert_allclose(compiled(node("^", X, Y), x, y), x**y, rtol=1e-12)


def test_whole_powers_of_whole_numbers_are_exact():
    x, y = np.transpose([(x, y) for x in range(-12, 13) for y in range(41) if abs(x) ** y <= 1e13]).astype(float)
    np.testing.assert_array_equal(compiled(node("^", X, Y), x, y), x**y)


@pytest.mark.parametrize("y", [0, 0.5, 2, 3, 7, 16, -1, -2.5])
def test_powers_that_are_multiplied_out(y):
    x = np.concatenate([[0, np.inf, np.nan], RANDOM.normal(0, 3, 100)])
    np.testing.assert_allclose(compiled(node("^", X, y), x), x ** float(y), rtol=4e-15)
