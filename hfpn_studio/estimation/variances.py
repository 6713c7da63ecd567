"""The variances of J in Yoshida et al. (2008). Which of the last three is which is our reading of its prose."""

from typing import NamedTuple


class Variances(NamedTuple):
    observation: float
    system: float  # for a unit of time
    initial: float
    parameters: float


PUBLISHED = Variances(observation=1.0, system=0.1, initial=10.0, parameters=5.0)
