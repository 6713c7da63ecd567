"""What tells one of a user's functions from another, so that no checkpoint is resumed with the wrong one."""

import hashlib
import inspect
import pickle
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

_THIS_PROCESS = uuid.uuid4().hex
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def name_of(function: object) -> str:
    inner = function.func if isinstance(function, partial) else function
    return repr(getattr(inner, "__name__", type(inner).__name__))


def identity_of(function: object) -> str:
    """A digest of its code and of the values that it refers to, through the user's other functions too.

    Installed packages count by name. What cannot be read counts as different in every process.
    """
    digest = hashlib.sha256()
    for part in _parts(function, {}):
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return digest.hexdigest()[:16]


def _is_installed(thing: object) -> bool:
    module = inspect.getmodule(thing)
    if module is None or module.__name__ == "__main__":
        return False
    return module.__name__.startswith("hfpn_studio") or (getattr(module, "__file__", None) or _INSTALLED[0]).startswith(
        _INSTALLED
    )


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for own in code.co_consts if isinstance(own, CodeType) for name in _names(own))]


def _referred_to(function: FunctionType) -> Iterator[object]:
    """Of a module of the user's own, those members that the function names."""
    names = _names(function.__code__)
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is not yet filled
            found.append(cell.cell_contents)
    for own in found:
        yield own
        if isinstance(own, ModuleType) and not _is_installed(own):
            yield from (vars(own)[name] for name in names if name in vars(own))


def _members(thing: object) -> list[object] | None:
    """What it consists of, or None if it is to be taken whole."""
    match thing:
        case CodeType():
            return [thing.co_code, thing.co_names, thing.co_varnames, thing.co_consts]
        case ModuleType():
            return [thing.__name__]
        case FunctionType() if _is_installed(thing):
            return [
                thing.__module__,
                thing.__qualname__,
                *(_referred_to(thing) if "<locals>" in thing.__code__.co_qualname else ()),
            ]
        case FunctionType():
            return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *_referred_to(thing)]
        case partial():
            return [thing.func, thing.args, thing.keywords]
        case MethodType():
            return [thing.__func__, thing.__self__]
        case staticmethod() | classmethod():
            return [thing.__func__]
        case property():
            return [thing.fget]
        case dict():
            return [*thing, *thing.values()]
        case list() | tuple():
            return list(thing)
        case set() | frozenset():
            return sorted(thing, key=repr)
        case type() if not _is_installed(thing):
            own = {name: value for name, value in vars(thing).items() if callable(value) or not name.startswith("__")}
            return [thing.__bases__, own]
    if hasattr(thing, "py_func"):  # compiled by Numba
        return [thing.py_func]
    if not isinstance(thing, type) and hasattr(thing, "__dict__") and not _is_installed(type(thing)):
        return [type(thing), vars(thing)]
    if hasattr(thing, "logpdf") or hasattr(thing, "logpmf"):  # SciPy's distributions hold its global random state
        return [
            getattr(getattr(thing, "dist", thing), "name", None) or _whole(thing),
            getattr(thing, "args", ()),
            getattr(thing, "kwds", {}),
        ]
    return None


def _whole(thing: object) -> object:
    try:
        return pickle.dumps(thing, 4)
    except Exception:
        return _THIS_PROCESS, id(thing)


def _parts(thing: object, seen: dict[int, tuple[int, object]]) -> Iterator[object]:
    """`seen` numbers what has been taken apart, and keeps it alive so that its id is not used again."""
    if thing is None or isinstance(thing, str | bytes | int | float):
        yield thing
    elif id(thing) in seen:
        yield "again", seen[id(thing)][0]
    elif (members := _members(thing)) is None:
        yield _whole(thing)
    else:
        seen[id(thing)] = len(seen), thing
        yield type(thing).__name__, len(members)
        for member in members:
            yield from _parts(member, seen)
