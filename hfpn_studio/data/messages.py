"""Phrases that the errors about tables share."""

from collections.abc import Iterable


def listing(names: Iterable[object], most: int = 6) -> str:
    """The first few of `names`, quoted, and how many more there are."""
    every = list(names)
    shown = ", ".join(repr(name) for name in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown


def option(name: str, value: object) -> str:
    """An option as a script and as the command line spell it."""
    flag = "--" + name.replace("_", "-")
    return f"{name}=True ({flag})" if value is True else f"{name}={value!r} ({flag} {value!r})"
