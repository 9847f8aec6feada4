"""Reading text as any editor saves it, and writing files so that no reader sees half of one."""

from __future__ import annotations

import codecs
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...core.errors import BadInput
from . import limits

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def shown(path: Path) -> str:
    """A path as messages name it: from the current folder, where there is such a way."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except (ValueError, OSError):
        return path.as_posix()


def repository_path(path: Path) -> str:
    """A file's path from the root of its git checkout, as CI annotations name it. Empty outside one."""
    # A review shows a link as the name of its target, so a line can be annotated only in the target.
    for candidate in (Path(os.path.realpath(path)), path):
        for folder in candidate.parents:
            if (folder / ".git").exists():
                return candidate.relative_to(folder).as_posix()
    return ""


def evident_encoding(start: bytes) -> str | None:
    """The encoding that a file's first bytes give away, if they do."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in start[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else None


def decode(data: bytes, label: str) -> str:
    """The text of a file, with plain newlines and no byte-order mark."""
    if len(data) > limits.YAML_BYTES:
        raise BadInput(f"{label}: the file is over the limit of {limits.YAML_BYTES // limits.MIB} MiB.")
    try:
        text = data.decode(evident_encoding(data) or "utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"{label}:{line}: this is not {error.encoding} text. Save the file as UTF-8."
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str | None:
    """A file's text, or None when there is no such file."""
    try:
        with path.open("rb") as file:
            return decode(file.read(limits.YAML_BYTES + 1), shown(path))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise BadInput(f"{shown(path)}: cannot be read: {error.strerror}.") from None


def write_atomically(files: Mapping[Path, str]) -> None:
    """Write every file as UTF-8. All are on disk in full before the first takes its name."""
    try:
        with ExitStack() as stack:
            staged = {}
            for path, text in files.items():
                staged[path] = stack.enter_context(_staged(Path(os.path.realpath(path)), text))
            for path in staged:
                staged[path]()
    except OSError as error:
        raise BadInput(f"{shown(path)}: cannot be written: {error.strerror}. It is as it was.") from None


@contextmanager
def _staged(path: Path, text: str) -> Iterator[Callable[[], None]]:
    """Store the text beside `path`, and yield the step that puts it in place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    data = text.encode("utf-8", "backslashreplace")
    nameless = _nameless_file(path.parent)

    def put_in_place() -> None:
        if nameless:
            _give_name(nameless, draft, data)
        with suppress(OSError):
            shutil.copymode(path, draft)
        os.replace(draft, path)

    try:
        if nameless:
            _store(nameless, data)
        else:
            _store_as(draft, data)
        yield put_in_place
    finally:
        draft.unlink(missing_ok=True)
        if nameless:
            nameless.close()


def _nameless_file(folder: Path) -> BinaryIO | None:
    """A file that the kernel removes if this process is killed, where the system has them."""
    if sys.platform != "linux":
        return None
    try:
        return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    except OSError:
        return None


def _give_name(nameless: BinaryIO, name: Path, data: bytes) -> None:
    descriptor = nameless.fileno()
    try:
        # Passing a descriptor makes Python call linkat, the only form that follows the /proc link.
        os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor, follow_symlinks=True)
    except OSError:
        _store_as(name, data)


def _store_as(path: Path, data: bytes) -> None:
    with path.open("xb") as file:
        _store(file, data)


def _store(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    """Keep other runs out while this one reads and rewrites files, where the system can lock a folder."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def as_it_was_saved(path: Path, text: str) -> str:
    """Return the text with the line ends and the UTF-8 byte-order mark that the file has."""
    data = path.read_bytes()
    mark = "\ufeff" if data.startswith(codecs.BOM_UTF8) else ""
    return mark + (text.replace("\n", "\r\n") if b"\r\n" in data else text)
