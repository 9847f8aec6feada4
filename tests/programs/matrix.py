"""For each check that fits another program: a correct specimen and a broken one, to be run in `host`."""

from tests.specimens import Expectation, expectations

# The correct specimen and the broken one. None follows where the bug needs a process that outlives a call,
# as a lock, a log or a leak does, so that a command cannot have it.
SQLITE = {
    "backup.holds_acknowledged_writes": ("store:Store", "broken:CopiesTheFile"),
    "callers.safe_across_processes": ("callers:KeepsAList", "callers:ReadsItsListOutsideATransaction"),
    "checkpoint.errors_surface": ("store:Store", "broken:TakesAnyErrorForASkip"),
    "checkpoint.never_silently_noops": ("reports:PrintsJson", "broken:DropsTheResultRow"),
    "checkpoint.outlasts_short_readers": ("store:Store", "broken:TrustsThePassiveBusyFlag"),
    "failure.leaves_nothing_behind": ("store:Store", "broken:CommitsRowByRow"),
    "handles.released": ("store:Store", "broken:KeepsAConnectionPerCall", None),
    "locks.never_dropped": ("store:Store", "broken:ReadsTheHeaderOnOpening", None),
    "migration.survives_crash": ("store:Store", "broken:RecordsItsVersionApart"),
    "open.converts_rollback_journal": ("store:Store", "broken:OnlyANewFileGetsAWal"),
    "open.read_only_works": ("store:Store", "broken:InspectionMarksRows"),
    "open.safe_when_concurrent": ("store:Store", "broken:ChecksThenCreates"),
    "open.spares_unreadable_store": ("keeping:SetsADamagedFileAside", "keeping:DeletesADamagedFile"),
    "pipeline.batch.independent_of_window_io": ("store:Store", "broken:UploadsInsideItsTransaction"),
    "power.keeps_acknowledged_writes": ("power:WalFull", "power:DeleteFull"),
    "power.never_corrupts": ("power:WalNormal", "power:MemoryFull"),
    "reader.sees_latest_writes": ("callers:KeepsAList", "callers:ReadsInOneLongTransaction", None),
    "reader.survives_writer": ("store:Store", "broken:ReadsInsideBeginImmediate"),
    "restore.yields_backup": ("store:Store", "broken:RestoresUnderTheOldLog"),
    "sidecars.not_mistaken_for_databases": ("store:Store", "broken:DiscoversByPrefix"),
    "storage.flat_under_soak": ("keeping:Sessions", "keeping:NeverCascades"),
    "storage.reclaimed_after_release": ("store:Store", "broken:StopsAfterOneSkip", None),
    "storage.shrinks_after_purge": ("keys:Vacuums", "keys:OnlyDeletes"),
    "write.errors_surface": ("store:Store", "broken:SwallowsDiskErrors"),
    "write.is_atomic": ("atomic:Ledger", "atomic:CommitsTheItemFirst"),
    "write.survives_crash": ("store:Store", "broken:CommitsRowByRow"),
    "write.survives_retry": ("atomic:FinishesItsWorkOnARepeat", "atomic:CommitsTheItemFirst"),
    "write.takes_large_batch": ("keeping:CutsItsBatches", "keeping:StoresOnlyTheFirstPiece"),
    "write.takes_repeated_key": ("keys:Appends", "keys:LooksBeforeItInserts"),
    "writer.survives_readers": ("store:Store", "broken:NoWal"),
    "writer.waits_for_writer": ("store:Store", "broken:ReadsFirstInADeferredTransaction"),
}
DUCKDB = {
    "backup.holds_acknowledged_writes": ("correct:Store", "broken:CopiesTheFile", None),
    "failure.leaves_nothing_behind": (
        "field:ReconnectsAfterAFatalCheckpoint",
        "broken:TakesExecutemanyForAtomic",
    ),
    "handles.released": ("correct:Store", "broken:OpensTheFileToMeasureIt", None),
    "locks.never_dropped": ("correct:Store", "broken:ReadsTheHeaderOnOpening", None),
    "migration.survives_crash": ("correct:Store", "broken:RecordsItsVersionApart"),
    "open.spares_unreadable_store": ("field:Orders", "field:DeletesWhatWillNotOpen"),
    "pipeline.batch.independent_of_window_io": (
        "window:SkipsARefusedCheckpoint",
        "window:FailsTheBatch",
        None,
    ),
    "power.keeps_acknowledged_writes": ("field:SyncsEachCommit", "field:RewritesItsSettingsInPlace"),
    "power.never_corrupts": ("field:SyncsEachCommit", "field:CommitsABatchRowByRow"),
    "restore.yields_backup": ("correct:LogsAndCheckpointsApart", "broken:KeepsALogAndRestoresUnderIt", None),
    "storage.shrinks_after_purge": ("keys:CopiesWhatIsLeft", "keys:HidesItsKeys"),
    "write.errors_surface": ("correct:Store", "reach:DropsWritesWhenTheDiskIsFull"),
    "write.is_atomic": ("field:Orders", "field:InAutocommit"),
    "write.survives_crash": ("correct:Store", "broken:TakesExecutemanyForAtomic"),
    "write.survives_retry": ("field:Orders", "field:InAutocommit"),
    "write.takes_large_batch": ("field:TakesAListAsOneValue", "field:StoresOneVector"),
    "write.takes_repeated_key": ("keys:Tags", "keys:ComparesABatchOnlyWithTheTable"),
}
SMALLER = {
    "power.keeps_acknowledged_writes": (("states", 16),),
    "power.never_corrupts": (("states", 16),),
    "storage.flat_under_soak": (("cycles", 16),),
}
"""Settings for the checks that start the most processes."""


def adapter(kind, specimen):
    return f"tests.programs.adapters:{kind}__{specimen.replace(':', '__')}"


def matrix(kinds=("Server", "Command")):
    """Most keep the settings that their specimen has in the adapter's own process."""
    settings = {(each.check, each.adapter.rpartition(".")[2]): each.settings for each in expectations()}
    for engine, table in (("sqlite", SQLITE), ("duckdb", DUCKDB)):
        for check, (correct, *broken) in table.items():
            for kind, faulty in zip(kinds, (broken[0], broken[-1]), strict=True):
                if faulty is None:
                    continue
                for name, status in ((correct, "covered"), (faulty, "failing")):
                    specimen = f"{engine}_{name}"
                    chosen = SMALLER.get(check) or settings.get((check, specimen), ())
                    yield Expectation(adapter(kind, specimen), check, status, settings=chosen)
