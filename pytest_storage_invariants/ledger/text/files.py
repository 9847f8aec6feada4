"""Reading text as any editor saves it, and writing files so that no reader sees half of one."""

from __future__ import annotations

import codecs
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...core.errors import BadInput
from . import limits


def shown(path: Path, start: Path | None = None) -> str:
    """A path as messages name it: from `start` or the current folder, where there is such a way."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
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


def decode(data: bytes, label: str) -> str:
    """The text of a file, with plain newlines and no byte-order mark."""
    if len(data) > limits.YAML_BYTES:
        raise BadInput(f"{label}: the file is over the limit of {limits.YAML_BYTES // limits.MIB} MiB.")
    try:
        text = data.decode(json.detect_encoding(data))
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
    try:
        with draft.open("xb") as file:
            file.write(text.encode("utf-8", "backslashreplace"))
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(path, draft)
        yield lambda: os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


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
