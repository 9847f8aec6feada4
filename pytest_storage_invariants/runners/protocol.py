"""What the engine needs of a test runner."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from ..core.inputs import UNKNOWN, Inputs
from ..core.plan import Plan
from ..core.recording import Recording, Test
from .source_files import SourceFiles


class Suite(NamedTuple):
    files: SourceFiles
    tests: list[Test]
    is_confined_by_kernel: bool
    inputs: Inputs = UNKNOWN
    """Of the collection."""
    cache_folder: str = ""
    """The runner's own, unless its cache is off."""
    clears_cache: bool = False


class Runner(Protocol):
    """Runs one test at a time, in a scratch folder of its own. Use it from one thread, and close it."""

    def collect(self) -> Suite:
        """Raises BadInput if the suite or the source is not usable."""

    def watch(self, tests: Sequence[Test]) -> Iterator[tuple[Test, Recording]]:
        """Run each test once, undisturbed, passing over one that ends the runner's process."""

    def run(self, test: Test, plan: Plan) -> Recording: ...

    def rest(self) -> None:
        """Tear down any fixtures that were kept for the next run."""

    def close(self) -> None: ...
