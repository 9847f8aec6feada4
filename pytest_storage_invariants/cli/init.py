"""`storage-invariants init`: a first registry, or one more subject in a registry."""

from __future__ import annotations

import argparse
import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import BadInput
from ..harness.probing import Interrupted, Probe
from ..ledger.registry.model import FILE_NAME, CellKey, Registry
from ..ledger.render.escaping import terminal_line
from ..ledger.text.files import one_at_a_time, shown, write_atomically
from ..ledger.text.spelling import some_of
from ..verdict import Verdict
from . import INTERRUPTED
from .explain import known_check
from .gating import Commands
from .init_files import Destination, template_files
from .probe import (
    adapter_of,
    add_all_option,
    add_timeout_option,
    chosen_checks,
    print_left_out,
    print_summary,
    probe_with_progress,
)


def add_parser(commands: Commands) -> None:
    text = "write a first registry, status file and page, or add an adapter's subject to them"
    parser = commands.add_parser("init", help=text, description=text)
    parser.add_argument(
        "--adapter", metavar="ADAPTER", help="enforce what holds of it, and track what does not"
    )
    parser.add_argument(
        "--only", action="append", default=[], metavar="ID", help="take this check; repeatable"
    )
    text = f"the registry (default: {FILE_NAME} in the current folder)"
    parser.add_argument("--file", type=Path, metavar="PATH", help=text)
    add_all_option(parser)
    add_timeout_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    path = Path(os.path.abspath(options.file or FILE_NAME))
    if not options.file and not path.exists() and path.with_suffix(".yml").exists():
        path = path.with_suffix(".yml")
    if options.adapter:
        return _add_subject(options, path)
    if options.only or options.all:
        flag = "--only" if options.only else "--all"
        raise BadInput(f"{flag} chooses among the checks of an adapter. Add --adapter ADAPTER.")
    files = template_files(path)
    write_atomically(files)
    _print_written(files, path, f"Fill in {shown(path)}, then run")
    return 0


def _add_subject(options: argparse.Namespace, path: Path) -> int:
    adapter = adapter_of(options.adapter, Path.cwd(), options.timeout)
    subject, declaration = _subject_name(options.adapter), {"adapter": _from(path.parent, options.adapter)}
    if options.timeout:
        declaration["timeout"] = options.timeout
    destination = Destination(path)
    check_ids = _not_shadowed(chosen_checks(options), options.only, destination.registry)
    _refuse_a_second(subject, declaration["adapter"], options.only, destination.registry)
    destination.files_with(subject, declaration, {})  # So that nobody waits for the checks in vain.
    try:
        result = probe_with_progress(adapter, check_ids)
    except Interrupted as interruption:
        result = interruption.finished
    rest = [check_id for check_id in check_ids if check_id not in result.verdicts]
    verdicts = {id: v for id, v in result.verdicts.items() if v.status != "not_applicable"}
    if rest and not verdicts:
        print("Interrupted before any check had finished. Nothing was written.")
        return INTERRUPTED
    _refuse_an_empty_gate(options, result, verdicts)
    print_summary(result)
    print_left_out(options)
    with one_at_a_time(path.parent):
        # The registry is read again, as it may have been edited while the checks ran.
        destination = Destination(path)
        _refuse_a_second(subject, declaration["adapter"], options.only, destination.registry)
        files, registry = destination.files_with(subject, declaration, verdicts)
        write_atomically(files)
    gates: Counter[str] = Counter(registry.cells[CellKey(check_id, subject)].gate for check_id in verdicts)
    advisory = f", {gates['advisory']} advisory" if gates["advisory"] else ""
    print(f"\n{gates['enforced']} enforced, {gates['tracked']} tracked{advisory}.")
    if any(verdict.status != "covered" for verdict in verdicts.values()):
        print(terminal_line(f"For the evidence of a gap: storage-invariants probe {options.adapter}"))
    _print_written(
        files, path, "Review the change, then run" if destination.exists else "Commit them, then run"
    )
    if rest:
        print(terminal_line(f"Interrupted. To add the checks that had not finished: {_again(options, rest)}"))
    return INTERRUPTED if rest else 0


def _not_shadowed(check_ids: Sequence[str], only: Sequence[str], registry: Registry) -> list[str]:
    """The checks to run. An id that the registry has made its own, by giving it a claim, is not one."""
    taken = {name: each for name, each in registry.invariants.items() if not each.built_in}
    for check_id in only:
        if own := taken.get(known_check(check_id).id):
            raise BadInput(
                f"{own.file.label}:{own.line}: {check_id} has a claim, so it is not the built-in check. "
                "Rename that invariant, or leave the check out."
            )
    return [check_id for check_id in check_ids if check_id not in taken]


def _refuse_a_second(name: str, adapter: str, only: Sequence[str], registry: Registry) -> None:
    """A subject that is already there can only be given, by name, checks that it does not have."""
    rename = "give the class another name in its module, as in `Orders = Store`, and pass that name"
    subject = registry.subjects.get(name)
    if subject is None:
        if kin := next((each for each in registry.subjects.values() if each.kind == name), None):
            raise BadInput(
                f"{kin.file.label}:{kin.line}: the subject would be named {name!r}, which is a kind. "
                f"To add it, {rename}."
            )
        return
    taken = f"{subject.file.label}:{subject.line}: there is already a subject named {name!r}"
    if subject.adapter != adapter or subject.file is not registry.files[0]:
        raise BadInput(f"{taken}. Edit it there. To add another subject, {rename}.")
    if present := [check_id for check_id in only if CellKey(check_id, name) in registry.cells]:
        raise BadInput(f"{taken}, and it has {some_of(present)}. Name only checks that it lacks.")
    if not only:
        raise BadInput(f"{taken}, with this adapter. To give it a check that it lacks, add --only ID.")


def _refuse_an_empty_gate(
    options: argparse.Namespace, result: Probe, verdicts: Mapping[str, Verdict]
) -> None:
    if result.unusable:
        raise BadInput(
            f"{result.unusable.reason}\n"
            f"Nothing was written. For the details: storage-invariants probe {options.adapter}"
        )
    if not verdicts and options.only:
        misfits = [f"{check_id} does not fit: {v.reason}" for check_id, v in result.verdicts.items()]
        raise BadInput("\n".join([*misfits, "Nothing was written."]))
    if not verdicts:
        wanted = " or ".join(result.unlocks)
        raise BadInput(f"no built-in check fits {options.adapter}. Give it {wanted}, or a database file.")


def _print_written(files: Mapping[Path, str], path: Path, next_step: str) -> None:
    flag = "" if path.name == FILE_NAME and path.parent == Path.cwd() else f" --invariants-file={shown(path)}"
    print(terminal_line(f"Wrote {', '.join(map(shown, files))}."))
    print(terminal_line(f"{next_step}: pytest --invariants{flag}"))


def _again(options: argparse.Namespace, check_ids: Sequence[str]) -> str:
    given = [("--adapter", options.adapter), ("--file", options.file), ("--timeout", options.timeout)]
    flags = [*given, *(("--only", check_id) for check_id in check_ids)]
    return shlex.join(["storage-invariants", "init", *(str(word) for f in flags if f[1] for word in f)])


def _subject_name(adapter: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", adapter.rpartition(":")[2]).lower()
    return re.sub(r"[^a-z0-9_.]", "", words).removesuffix("_adapter").strip("_.") or "store"


def _from(folder: Path, adapter: str) -> str:
    """The adapter as the registry must name it: a path there is relative to the registry."""
    source, _, name = adapter.rpartition(":")
    return f"{Path(os.path.relpath(source, folder)).as_posix()}:{name}" if source.endswith(".py") else adapter
