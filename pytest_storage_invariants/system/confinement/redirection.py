"""Replaces `open` and the functions of `os` that take a path, so that they use the private copies."""

from __future__ import annotations

import fcntl
import functools
import io
import os
import posix
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

from .copies import Copies

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
LOOKED_AT = "storage_invariants.looked_at"
"""An audit event for `os.stat` and its like, for which Python has none."""

_READ, _CHANGE, _MOVE, _REMOVE = Copies.to_read, Copies.to_change, Copies.to_move, Copies.to_remove
_Use = Callable[[Copies, str], str] | None
_FOLLOWING: dict[str, tuple[_Use, ...]] = {
    **dict.fromkeys(("stat", "access", "chdir", "statvfs", "getxattr", "listxattr"), (_READ,)),
    **dict.fromkeys(
        ("chmod", "chown", "chflags", "utime", "truncate", "setxattr", "removexattr"), (_CHANGE,)
    ),
    "link": (_CHANGE, _CHANGE),
}
"""What each function does with its first arguments. These follow a symbolic link at the end of a path."""
_NOT_FOLLOWING: dict[str, tuple[_Use, ...]] = {
    **dict.fromkeys(("lstat", "readlink"), (_READ,)),
    **dict.fromkeys(("mkdir", "mkfifo", "mknod", "lchown", "lchmod", "lchflags"), (_CHANGE,)),
    **dict.fromkeys(("unlink", "remove", "rmdir"), (_REMOVE,)),
    **dict.fromkeys(("rename", "replace"), (_MOVE, _REMOVE)),
    "symlink": (None, _CHANGE),
}
_plain_open = functools.partial(io.open)
"""pyfakefs would replace a bare reference with its own `open`, which calls this module's again."""
_KEEP_PLAIN = ("posix", "_io", __name__.partition(".")[0])
"""The modules through which the replacements reach the system."""
_CAPABILITIES = ("supports_dir_fd", "supports_fd", "supports_follow_symlinks", "supports_effective_ids")


class _Replacement:
    """Like a built-in function, and unlike a Python one, it does not become a method inside a class."""

    def __init__(self, plain: Callable[..., Any], function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, plain)
        self._function = function
        self.__module__ = "io" if plain is _plain_open.func else "os"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __reduce__(self) -> str:
        return str(vars(self)["__name__"])


def redirect(copies: Copies) -> None:
    functions: dict[str, Callable[..., Any]] = {
        name: functools.partial(_call, copies, name, uses, name in _FOLLOWING)
        for name, uses in {**_FOLLOWING, **_NOT_FOLLOWING}.items()
        if hasattr(os, name)
    }
    for name, function in (("open", _open_descriptor), ("listdir", _listdir), ("scandir", _scandir)):
        functions[name] = functools.partial(function, copies)
    replacements = {
        getattr(os, name): _Replacement(getattr(os, name), each) for name, each in functions.items()
    }
    for capability in map(vars(os).__getitem__, _CAPABILITIES):
        capability.update([replacements[plain] for plain in capability if plain in replacements])
    replacements[_plain_open.func] = _Replacement(_plain_open.func, open_file)
    for name, module in list(sys.modules.items()):
        if type(module) is types.ModuleType and name.partition(".")[0] not in _KEEP_PLAIN:
            _rebind(module, name, replacements)


def _rebind(owner: Any, module: str, replacements: dict[Any, _Replacement]) -> None:
    """Replace the references that a module or its class took earlier, as attributes or default arguments."""

    def replaced(value: Any) -> Any:
        return replacements.get(value, value) if _is_plain_function(value) else value

    for name, member in list(vars(owner).items()):
        value = member.__func__ if type(member) in (staticmethod, classmethod) else member
        if replaced(value) is not value:
            setattr(owner, name, replaced(value))
        elif type(value) is types.FunctionType and value.__module__ == module:
            if any(map(_is_plain_function, value.__defaults__ or ())):
                value.__defaults__ = tuple(map(replaced, value.__defaults__ or ()))
            for key, default in (value.__kwdefaults__ or {}).items():
                value.__kwdefaults__[key] = replaced(default)  # type: ignore[index]
        elif issubclass(type(value), type) and value.__module__ == module and not isinstance(owner, type):
            _rebind(value, module, replacements)


def _is_plain_function(value: object) -> bool:
    return type(value) is types.BuiltinFunctionType


def _absolute(copies: Copies, path: Any, folder: int | None = None, follow: bool = True) -> str:
    """The entry that a path names. `folder` is the descriptor that a relative path starts from."""
    name = os.fsdecode(path)
    return copies.resolve(name if folder is None else os.path.join(path_of(folder), name), follow)


def path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return posix.readlink(f"/proc/self/fd/{descriptor}")


def _instead(copies: Copies, use: _Use, path: Any, folder: int | None, follow: bool) -> Any:
    """The argument to give to the system. Where no copy is involved, it is the one that was given."""
    if use is None or not path or not isinstance(path, str | bytes | os.PathLike):
        return path
    if use is _READ and not copies.are_in_use:
        return path
    try:
        entry = _absolute(copies, path, folder, follow)
    except (ValueError, FileNotFoundError):  # A null byte, or no current folder. The system reports either.
        return path
    actual = use(copies, entry)
    if actual == entry and not copies.are_in_use:
        return path
    return os.fsencode(actual) if isinstance(path, bytes) else actual


def _call(
    copies: Copies, name: str, uses: tuple[_Use, ...], follow: bool, /, *args: Any, **kwargs: Any
) -> Any:
    if args and uses[0] is _READ and "dir_fd" not in kwargs:
        sys.audit(LOOKED_AT, args[0])
    follow, given = kwargs.get("follow_symlinks", follow), list(args)
    for index, (use, key) in enumerate(zip(uses, ("src", "dst") if uses[1:] else ("path",), strict=True)):
        folder = kwargs.get(f"{key}_dir_fd", kwargs.get("dir_fd"))
        if index < len(given):
            given[index] = _instead(copies, use, given[index], folder, follow)
        elif key in kwargs:
            kwargs[key] = _instead(copies, use, kwargs[key], folder, follow)
    return getattr(posix, name)(*given, **kwargs)


def open_file(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Callable[[str, int], int] | None = None,
) -> Any:
    """With an opener, the file object keeps the name that was asked for."""
    opener = opener or (lambda path, flags: os.open(path, flags, 0o666))
    return _plain_open(file, mode, buffering, encoding, errors, newline, closefd, opener)


def _open_descriptor(
    copies: Copies, path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None
) -> int:
    keeps_contents = flags & (os.O_TRUNC | os.O_EXCL) != os.O_TRUNC
    use = functools.partial(_CHANGE, keeps_contents=keeps_contents) if flags & WRITING else _READ
    actual = _instead(copies, use, path, dir_fd, not flags & os.O_NOFOLLOW)
    return posix.open(actual, flags, mode, dir_fd=dir_fd)


def _listed_folder(copies: Copies, path: Any) -> str:
    """The folder to list, or nothing if the system's own listing is right."""
    if not copies.are_in_use or path in ("", b""):
        return ""
    folder = _absolute(copies, path_of(path) if isinstance(path, int) else "." if path is None else path)
    return "" if copies.is_allowed(folder) else folder


def _listdir(copies: Copies, path: Any = None) -> list[Any]:
    if not (folder := _listed_folder(copies, path)):
        return posix.listdir(path)
    return [os.fsencode(name) if isinstance(path, bytes) else name for name in copies.names_in(folder)]


def _scandir(copies: Copies, path: Any = None) -> Any:
    if not (folder := _listed_folder(copies, path)):
        return posix.scandir(path)
    found = [each for real in copies.folders_of(folder) for each in posix.scandir(real)]
    current = [each for each in found if each.path == copies.to_read(os.path.join(folder, each.name))]
    start = "" if isinstance(path, int) else "." if path is None else os.fspath(path)
    return _Listing([_Entry(entry, start) for entry in current])


class _Entry:
    """An `os.DirEntry` that has the path which was asked for."""

    def __init__(self, entry: os.DirEntry[str], folder: Any) -> None:
        self._entry = entry
        self.name = os.fsencode(entry.name) if isinstance(folder, bytes) else entry.name
        self.path = os.path.join(folder, self.name)

    def __fspath__(self) -> Any:
        return self.path

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)


class _Listing:
    """What `os.scandir` gives."""

    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[_Entry]:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> _Listing:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())
