"""What the stochastic kernels and their native loops agree on, beyond `simulation.workspace`."""

from typing import Any, NamedTuple

import numpy as np

from hfpn_studio.arrays import Floats, Ints

ROWS = (
    "total",  # of the propensities
    "limit",  # the time that firings may not pass
    "burst",  # the most firings in one call of the kernel
    "fired",  # in this call
    "spent",  # firings so far, and the like of them for other work. It also numbers the draws
    "risky",  # the last process that fired with a weight other than 1
    "node",  # of the tree of sums, on the way down to the process that fires
    "point",  # within that node's sum
    "broken",  # whether that left a value which is not allowed
    "edge",  # the next time at which a formula of time switches
    "halt",  # the earlier of that and of what is due
    "moved",  # whether such a formula has switched
    "early",  # the edge is known to lie after this time
    "output",  # the number of the next output
    "exact_until",  # no leap is tried before so much is spent
    "halts",  # so far
    "review",  # what will have been spent at the next review of progress
    "then_spent",  # at the last review
    "then_time",
    "then_total",
    "halted",  # whether the run has come to a halt since
)
PLAN = np.dtype(
    [
        (name, np.int64)
        for name in (
            *ROWS,
            *("prepare", "look", "fire", "compare", "draw"),  # addresses of the kernels
            *("stream", "wait", "pick"),  # the first rows of `draws`
            *("switch", "was_switch", "switches"),  # first rows, and their count
            *("tree", "leaves"),  # the first row of a tree of sums that lanes sweep, and its width; or 0
            "relocates",  # one of the values below
            "patience",  # what a run may spend before its prospects are judged strictly
        )
    ]
)
# When the edge must be found anew, other than on reaching it.
NEVER, AFTER_HALTS, AFTER_FIRINGS = range(3)

Own = Any  # one record of type PLAN

NARROW = 2


class Graph(NamedTuple):
    """A net's formulas, and which of them a firing changes. Each list of lists is its starts and its entries.

    The formulas are the propensities, then each change's two weights, then the parts that firings leave alone.
    """

    formulas: Ints  # (formula, 2): its kernel, or 0 for a product of its arguments, and the row of its value
    first_argument: Ints
    arguments: Ints  # rows
    slots: int  # the row from which kernels read their arguments; the one before takes their value
    first_affected: Ints
    affected: Ints  # for each random process, those whose propensity it changes
    traits: Ints  # for each random process, the bits below
    sensed: Ints  # for each state, whether a propensity or a condition reads it; NARROW if a leap could pass a window
    sums: Floats  # a binary tree over the propensities: node i is the sum of nodes 2i and 2i + 1


WEIGHTS_VARY, WATCHED = 1, 2
