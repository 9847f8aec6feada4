"""`storage-invariants init`: a first registry, or one more subject in a registry."""

from __future__ import annotations

import argparse
import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..adapter.run.probing import Probe
from ..checks.catalog import CHECKS
from ..checks.upgrade_opens_earlier_stores import CHECK as UPGRADE
from ..core.assumptions import Assumption
from ..core.errors import BadInput
from ..core.merge import verdict_of
from ..core.verdict import Verdict
from ..core.wording import counted
from ..engine.probe import Source
from ..ledger.gate.site_record import gated_verdict
from ..ledger.registry.model import FILE_NAME, CellKey, Registry
from ..ledger.text.escaping import terminal_line
from ..ledger.text.files import one_at_a_time, shown, write_atomically
from ..ledger.text.spelling import some_of
from . import INTERRUPTED
from .assuming import refuse_ruled_out, ruled_out
from .checking import (
    adapter_of,
    add_check_options,
    chosen_checks,
    invocation_of,
    print_left_out,
    print_summary,
    probe_with_progress,
)
from .explain import known_check
from .gating import Commands
from .init_files import Destination, known_faults, refuse_to_overwrite, template_files
from .init_stores import FirstStores
from .permission_flags import add_permission_flags, is_socket_path, permission_arguments
from .site_summary import print_summary_of_sites
from .sites import source_checks, try_sites
from .stopping import seconds_of


class _Newcomer(NamedTuple):
    """The subject to add, with its adapter or its source as the registry must spell it."""

    name: str
    adapter: str = ""
    source: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    reachable: tuple[str, ...] = ()
    unconfined: bool = False
    upgrades_from: tuple[str, ...] = ()
    assume: tuple[Assumption, ...] = ()

    def declaration(self, timeout: str | None) -> dict[str, object]:
        source = self.source[0] if len(self.source) == 1 else list(self.source)
        keys = {
            "adapter": self.adapter,
            "source": source,
            "assume": list(self.assume),
            "timeout": timeout,
            "writable": list(self.writable),
            "reachable": list(self.reachable),
            "unconfined": self.unconfined,
            "upgrades_from": list(self.upgrades_from),
        }
        return {key: value for key, value in keys.items() if value}


def add_parser(commands: Commands) -> None:
    text = "write a first registry, status file and page, or add a subject to them"
    parser = commands.add_parser("init", help=text, description=text)
    subject = parser.add_mutually_exclusive_group()
    text = (
        "an adapter, as path/to/file.py:Name or package.module:Name; enforce the checks that hold of it, "
        "and track the others"
    )
    subject.add_argument("--adapter", metavar="ADAPTER", help=text)
    text = "enforce the checks on this path or importable name, except where they fail today; repeatable"
    subject.add_argument("--source", action="append", default=[], metavar="SOURCE", help=text)
    add_permission_flags(parser)
    add_check_options(parser)
    text = f"the registry (default: {FILE_NAME} in the current folder)"
    parser.add_argument("--file", type=Path, metavar="PATH", help=text)
    parser.set_defaults(run=run, since=None)


def run(options: argparse.Namespace) -> int:
    path = Path(os.path.abspath(options.file or FILE_NAME))
    if not options.file and not path.exists() and path.with_suffix(".yml").exists():
        path = path.with_suffix(".yml")
    if (permissions := permission_arguments(options)) and not options.source:
        raise BadInput(f"{permissions[0]} is for the tests of a source. Add --source SOURCE.")
    if options.adapter:
        return _add_adapter(options, path)
    if options.source:
        return _add_source(options, path)
    if options.only or options.all or options.assume:
        flag = "--only" if options.only else "--all" if options.all else "--assume"
        raise BadInput(
            f"{flag} chooses among the checks of a subject. Add --adapter ADAPTER or --source SOURCE."
        )
    files = template_files(path)
    write_atomically(files)
    _print_written(files, path, f"Fill in {shown(path)}, then run")
    return 0


def _add_adapter(options: argparse.Namespace, path: Path) -> int:
    name = _subject_name(options.adapter)
    new = _Newcomer(name, _from(path.parent, options.adapter), assume=_assumed(name, options, path))
    adapter = adapter_of(options.adapter, Path.cwd(), options.timeout, new.assume)
    check_ids = _admitted(new, chosen_checks(options), options, path)
    result = probe_with_progress(adapter, check_ids)
    rest = [check_id for check_id in check_ids if check_id not in result.verdicts]
    verdicts = {id: v for id, v in result.verdicts.items() if v.status != "not_applicable"}
    if rest and not verdicts:
        print("Interrupted before any check had finished. Nothing was written.")
        return INTERRUPTED
    _refuse_an_empty_gate(options, result, verdicts)
    print_summary(result)
    print_left_out(options)
    _write(new, verdicts, options, path, {})
    if rest:
        print(terminal_line(f"Interrupted. To add the checks that had not finished: {_again(options, rest)}"))
    return INTERRUPTED if rest else 0


def _add_source(options: argparse.Namespace, path: Path) -> int:
    # In the registry a path is relative to it, and so are the sites.
    names = tuple(
        Path(os.path.relpath(name, path.parent)).as_posix() if os.path.exists(name) else name
        for name in dict.fromkeys(options.source)
    )
    new = _Newcomer(
        _source_name(options.source[0]),
        source=names,
        writable=tuple(_path_from(path.parent, name) for name in options.writable),
        reachable=tuple(_server_from(path.parent, server) for server in options.reachable),
        unconfined=options.unconfined,
        assume=_assumed(_source_name(options.source[0]), options, path),
    )
    check_ids = _admitted(new, source_checks(options.only), options, path)
    declared = Destination(path).registry.subjects.get(new.name)
    # The gate will run the checks with what the registry already permits.
    known = declared or _Newcomer(new.name)
    source = Source(
        names,
        path.parent,
        pytest_folder=Path.cwd(),
        timeout=seconds_of(options.timeout),
        writable=known.writable + new.writable,
        reachable=known.reachable + new.reachable,
        unconfined=known.unconfined or new.unconfined,
        upgrades_from=known.upgrades_from,
        cache=True,
    )
    stores = FirstStores(path.parent, new.name)
    sites = try_sites(
        source, check_ids, keep=stores.keep if UPGRADE.id in check_ids and not declared else None
    )
    verdicts = {
        id: gated_verdict(found, known_faults(found), CHECKS[id].unfit)
        for id, found in sites.items()
        if found
    }
    if not verdicts:
        raise BadInput(f"no test reaches a site that {some_of(sites)} fits. Nothing was written.")
    ungated = {id: verdict_of(found, unfit=CHECKS[id].unfit) for id, found in sites.items()}
    print_summary_of_sites(ungated, invocation_of(options))
    if stores.files:
        new = new._replace(upgrades_from=(stores.folder,))
    _write(new, verdicts, options, path, stores.files)
    if stores.files:
        folder = shlex.quote(shown(path.parent / stores.folder / "VERSION"))
        print(terminal_line(f"At each release, keep its stores too: storage-invariants keep {folder}"))
    return 0


def _assumed(name: str, options: argparse.Namespace, path: Path) -> tuple[Assumption, ...]:
    """Return the subject's assumptions. A subject that is already declared keeps its own."""
    declared = Destination(path).registry.subjects.get(name)
    if declared and not set(options.assume) <= set(declared.assume):
        raise BadInput(
            f"{declared.file.label}:{declared.line}: there is already a subject named {name!r}. "
            f"Give it `assume: [{', '.join(options.assume)}]` there."
        )
    return declared.assume if declared else tuple(dict.fromkeys(options.assume))


def _admitted(new: _Newcomer, check_ids: Sequence[str], options: argparse.Namespace, path: Path) -> list[str]:
    """The checks to run. Raises if the subject could not be added, so that nobody waits for them in vain."""
    destination = Destination(path)
    check_ids = _not_shadowed(check_ids, options.only, destination.registry)
    _refuse_a_second(new, options.only, destination.registry)
    destination.files_with(new.name, new.declaration(options.timeout), {})
    refuse_ruled_out(options.only, new.assume)
    unfit = ruled_out(check_ids, new.assume)
    return [check_id for check_id in check_ids if check_id not in unfit]


def _write(
    new: _Newcomer,
    verdicts: Mapping[str, Verdict],
    options: argparse.Namespace,
    path: Path,
    stores: Mapping[Path, str],
) -> None:
    with one_at_a_time(path.parent):
        # The registry is read again, as it may have been edited while the checks ran.
        destination = Destination(path)
        _refuse_a_second(new, options.only, destination.registry)
        files, registry = destination.files_with(new.name, new.declaration(options.timeout), verdicts)
        refuse_to_overwrite(stores)
        files = {**stores, **files}
        write_atomically(files)
    cells = [registry.cells[CellKey(check_id, new.name)] for check_id in verdicts]
    gates: Counter[str] = Counter(cell.gate for cell in cells)
    advisory = f", {gates['advisory']} advisory" if gates["advisory"] else ""
    print(f"\n{gates['enforced']} enforced, {gates['tracked']} tracked{advisory}.")
    if faults := {site for cell in cells for site in cell.except_at}:
        print(f"except_at lists {counted(len(faults), 'site')} with known faults. Any other fails the gate.")
        print("To say why one stays, write it as {site: SITE, reason: TEXT}.")
    if faults or any(verdict.status != "covered" for verdict in verdicts.values()):
        print(terminal_line(f"For the evidence of a gap: {invocation_of(options).probe_for()}"))
    _print_written(
        files, path, "Review the change, then run" if destination.exists else "Commit them, then run"
    )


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


def _refuse_a_second(new: _Newcomer, only: Sequence[str], registry: Registry) -> None:
    """A subject that is already there can only be given, by name, checks that it does not have."""
    rename = "give the class another name in its module, as in `Orders = Store`, and pass that name"
    if new.source:
        rename = "declare it by hand under another name"
    name, subject = new.name, registry.subjects.get(new.name)
    if subject is None:
        if kin := next((each for each in registry.subjects.values() if each.kind == name), None):
            raise BadInput(
                f"{kin.file.label}:{kin.line}: the subject would be named {name!r}, which is a kind. "
                f"To add it, {rename}."
            )
        return
    taken = f"{subject.file.label}:{subject.line}: there is already a subject named {name!r}"
    is_included = subject.file is not registry.files[0]
    if is_included or (subject.adapter, subject.source) != (new.adapter, new.source):
        raise BadInput(f"{taken}. Edit it there. To add another subject, {rename}.")
    if present := [check_id for check_id in only if CellKey(check_id, name) in registry.cells]:
        raise BadInput(f"{taken}, and it has {some_of(present)}. Name only checks that it lacks.")
    if not only:
        what = "source" if new.source else "adapter"
        raise BadInput(f"{taken}, with this {what}. To give it a check that it lacks, add --only ID.")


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
    given += [("--assume", name) for name in options.assume]
    flags = [*given, *(("--only", check_id) for check_id in check_ids)]
    return shlex.join(["storage-invariants", "init", *(str(word) for f in flags if f[1] for word in f)])


def _subject_name(adapter: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", adapter.rpartition(":")[2]).lower()
    return re.sub(r"[^a-z0-9_.]", "", words).removesuffix("_adapter").strip("_.") or "store"


def _source_name(source: str) -> str:
    path = Path(os.path.abspath(source))
    name = path.parent.name if path.name == "src" else path.name.removesuffix(".py")
    return re.sub(r"[^A-Za-z0-9_.-]", "", name).strip(".") or "store"


def _path_from(folder: Path, name: str) -> str:
    """A path as a registry that is shared between machines should name it."""
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if path.is_relative_to(folder) or not (name.startswith("~") or os.path.isabs(name)):
        return Path(os.path.relpath(path, folder)).as_posix()
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)


def _server_from(folder: Path, server: str) -> str:
    """Return a value of `--reachable` as the registry in `folder` must spell it."""
    if not is_socket_path(server, Path.cwd()):
        return server
    path = _path_from(folder, server)
    # Without a slash, the path would be read as a host's name.
    return path if "/" in path else f"./{path}"


def _from(folder: Path, adapter: str) -> str:
    """The adapter as the registry must name it: a path there is relative to the registry."""
    source, _, name = adapter.rpartition(":")
    return f"{Path(os.path.relpath(source, folder)).as_posix()}:{name}" if source.endswith(".py") else adapter
