"""A report's text in chunks, so that memory does not grow with the file."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import BadInput
from ..text import limits
from ..text.files import shown
from ..text.spelling import quoted

_CHUNK = limits.MIB // 4
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']((?!utf)[\w.-]+)""", re.IGNORECASE)


def chunks(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as file:
            start = file.peek(200)[:200]
            declared = _DECLARED_ENCODING.match(start)
            encoding = declared[1].decode() if declared else json.detect_encoding(start)
            text = io.TextIOWrapper(file, encoding, errors="replace")
            while chunk := text.read(_CHUNK):
                yield chunk
    except (LookupError, UnicodeError):
        raise BadInput(f"{shown(path)}:1: cannot be read as {quoted(encoding)}. Save it as UTF-8.") from None
    except OSError as error:
        raise BadInput(f"{shown(path)}: cannot be read: {error.strerror}.") from None
