"""Searches that each call a function and wait for it, made to share one ensemble."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

import numpy as np

from hfpn_studio.arrays import Floats
from hfpn_studio.runner import Stopped

R = TypeVar("R")
Ask = Callable[[Floats], Floats]  # from points (member, unknown) to an array with a row for each


def in_lockstep(search: Callable[[int, Ask], R], count: int, evaluate: Ask) -> list[R]:
    """The results of `search(index, ask)` for each index.

    Each has a thread that serves only to hold its place. When all have asked or ended, their points are
    evaluated together on this thread and in the order of the indices, so the result is the same every time.
    """
    questions: SimpleQueue[tuple[int, Floats | None]] = SimpleQueue()
    answers: list[SimpleQueue[Floats | None]] = [SimpleQueue() for _ in range(count)]

    def hold(index: int) -> R:
        def ask(points: Floats) -> Floats:
            questions.put((index, points))
            if (answer := answers[index].get()) is None:
                raise Stopped
            return answer

        try:
            return search(index, ask)
        finally:
            questions.put((index, None))

    with ThreadPoolExecutor(count, "hfpn-search") as pool:
        try:
            futures, going = [pool.submit(hold, index) for index in range(count)], count
            while going:
                heard = dict(questions.get() for _ in range(going))
                asked = {index: points for index in sorted(heard) if (points := heard[index]) is not None}
                if going := len(asked):
                    found, first = evaluate(np.concatenate(list(asked.values()))), 0
                    for index, points in asked.items():
                        answers[index].put(found[first : (first := first + len(points))])
        finally:
            for own in answers:
                own.put(None)
    return [future.result() for future in futures]
