"""How often the default fit and comparison pick the true one of two nested nets, on synthetic data.

python -m benchmarks.comparison [CASES]
"""

import sys
import time

from tests.selection.cases import picks_the_truth

FIRST_SEED = 1_000  # apart from the cases of the tests


def main(cases=20):
    begin = time.process_time()
    right = [picks_the_truth(FIRST_SEED + case) for case in range(cases)]
    for truth, own in (("simple", right[::2]), ("complex", right[1::2])):
        print(f"The {truth} net is true: picked in {sum(own)} of {len(own)}")
    print(f"{(time.process_time() - begin) / cases:.2f} s of CPU for each case, with its two fits")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
