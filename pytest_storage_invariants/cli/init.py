"""`storage-invariants init`: a first registry, with its status file and page."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from ..built_ins import BUILT_INS
from ..errors import BadInput
from ..harness.catalog import CATALOG
from ..harness.probing import Probe
from ..ledger.committed import generated_files
from ..ledger.files import shown, write_atomically
from ..ledger.registry import FILE_NAME, CellKey
from ..ledger.registry_loader import parse_registry
from ..ledger.render.escaping import terminal_line
from ..ledger.statuses import Status
from ..verdict import Verdict
from .gating import Commands
from .probe import adapter_of, add_timeout_option, print_summary, probe_with_progress

_TEMPLATE = """\
# What must hold of this project's storage. `pytest --invariants` proves it.
version: 1

subjects:
  store: {}
  # The built-in checks drive a subject through an adapter:
  # store: {adapter: tests/adapters.py:Store}

invariants:
  # A built-in check needs only its id. `storage-invariants explain` lists them.
  # writer.survives_readers:

  # Any other id is your own, and is proven by tests marked @pytest.mark.invariant("ID").
  store.keeps_what_it_acknowledged:
    claim: Every acknowledged write can be read back.
    tracked: {store: Nothing proves this yet.}  # Remove this line to enforce it.
"""


def add_parser(commands: Commands) -> None:
    text = "write a first registry, status file and page; never overwrites"
    parser = commands.add_parser("init", help=text, description=text)
    parser.add_argument(
        "--adapter", metavar="ADAPTER", help="enforce what holds of it, and track what does not"
    )
    text = f"where the registry goes (default: {FILE_NAME} in the current folder)"
    parser.add_argument("--file", type=Path, default=Path(FILE_NAME), metavar="PATH", help=text)
    add_timeout_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    path = Path(os.path.abspath(options.file))
    files = _files(path, _TEMPLATE, {})
    _refuse_to_overwrite(files)  # Now, so that nobody waits for the checks in vain.
    next_step = f"Fill in {shown(path)}, then run"
    if options.adapter:
        result = _probe(options)
        subject = _subject_name(options.adapter)
        verdicts = {id: v for id, v in result.verdicts.items() if v.status != "not_applicable"}
        text = "".join(_registry(subject, _from(path.parent, options.adapter), options.timeout, verdicts))
        files = _files(path, text, {CellKey(id, subject): v for id, v in verdicts.items()})
        _refuse_to_overwrite(files)
        print_summary(result)
        enforced = sum(verdict.status == "covered" for verdict in verdicts.values())
        print(f"\n{enforced} enforced, {len(verdicts) - enforced} tracked.")
        if enforced < len(verdicts):
            print(terminal_line(f"For the evidence of a gap: storage-invariants probe {options.adapter}"))
        next_step = "Commit them, then run"
    write_atomically(files)
    flag = "" if path.name == FILE_NAME and path.parent == Path.cwd() else f" --invariants-file={shown(path)}"
    print(terminal_line(f"Wrote {', '.join(map(shown, files))}."))
    print(terminal_line(f"{next_step}: pytest --invariants{flag}"))
    return 0


def _probe(options: argparse.Namespace) -> Probe:
    result = probe_with_progress(adapter_of(options.adapter, Path.cwd(), options.timeout), list(CATALOG))
    if result.unusable:
        raise BadInput(
            f"{result.unusable.reason}\n"
            f"Nothing was written. For the details: storage-invariants probe {options.adapter}"
        )
    if all(verdict.status == "not_applicable" for verdict in result.verdicts.values()):
        wanted = " or ".join(result.unlocks)
        raise BadInput(f"no built-in check fits {options.adapter}. Give it {wanted}, or a database file.")
    return result


def _files(path: Path, text: str, verdicts: Mapping[CellKey, Verdict]) -> dict[Path, str]:
    registry = parse_registry(text, path, BUILT_INS)
    by_level = {key: {registry.levels[0]: _status(v)} for key, v in verdicts.items()}
    operations = {key: v.tried.optional_operations for key, v in verdicts.items() if v.status == "covered"}
    return {path: text, **generated_files(registry, by_level, operations)}


def _refuse_to_overwrite(files: Mapping[Path, str]) -> None:
    for path in [*files, next(iter(files)).with_suffix(".yml")]:
        if os.path.lexists(path):
            raise BadInput(f"{shown(path)}: it exists, and init never overwrites. Edit it, or move it away.")


def _registry(
    subject: str, adapter: str, timeout: str | None, verdicts: Mapping[str, Verdict]
) -> Iterator[str]:
    yield f"{_TEMPLATE.splitlines()[0]}\nversion: 1\n\nsubjects:\n"
    yield f"  {subject}:\n    {_entry('adapter', adapter)}"
    if timeout:
        yield f"    timeout: {timeout}\n"
    yield "\ninvariants:\n"
    for check_id, verdict in verdicts.items():
        yield f"  # {CATALOG[check_id].claim}\n"
        if verdict.status == "covered":
            yield f"  {check_id}: {{}}\n"
        else:
            yield f"  {check_id}:\n    tracked:\n      {_entry(subject, terminal_line(verdict.reason))}"


def _entry(key: str, text: str) -> str:
    return yaml.safe_dump({key: text}, width=float("inf"), allow_unicode=True)


def _status(verdict: Verdict) -> Status:
    return "missing" if verdict.status == "not_applicable" else verdict.status


def _subject_name(adapter: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", adapter.rpartition(":")[2]).lower()
    return re.sub(r"[^a-z0-9_.]", "", words).removesuffix("_adapter").strip("_.") or "store"


def _from(folder: Path, adapter: str) -> str:
    """The adapter as the registry must name it: a path there is relative to the registry."""
    source, _, name = adapter.rpartition(":")
    return f"{Path(os.path.relpath(source, folder)).as_posix()}:{name}" if source.endswith(".py") else adapter
