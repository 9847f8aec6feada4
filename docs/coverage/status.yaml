version: 1
subjects:
  dashboard:
    backup.holds_acknowledged_writes: {gate: enforced, unit: covered, bench: missing}
    checkpoint.errors_surface: {gate: enforced, unit: covered, bench: missing}
    checkpoint.never_silently_noops: {gate: enforced, unit: covered, bench: missing}
    checkpoint.outlasts_short_readers: {gate: enforced, unit: covered, bench: missing}
    commit.quick_after_reader: {gate: enforced, requires: [bench], unit: missing, bench: covered}
    failure.leaves_nothing_behind: {gate: enforced, unit: covered, bench: missing}
    handles.released: {gate: enforced, unit: covered, bench: missing}
    locks.never_dropped: {gate: enforced, unit: covered, bench: missing}
    memory.flat_under_soak: {gate: enforced, unit: covered, bench: missing}
    migration.survives_crash: {gate: enforced, unit: covered, bench: missing}
    open.converts_rollback_journal: {gate: enforced, unit: covered, bench: missing}
    open.safe_when_concurrent: {gate: enforced, unit: covered, bench: missing}
    pipeline.batch.independent_of_window_io: {gate: enforced, unit: covered, bench: missing}
    reader.survives_writer: {gate: enforced, unit: covered, bench: missing}
    restore.yields_backup: {gate: enforced, unit: covered, bench: missing}
    storage.reclaimed_after_release: {gate: enforced, unit: covered, bench: missing}
    write.errors_surface: {gate: enforced, unit: covered, bench: missing}
    write.survives_crash: {gate: enforced, unit: covered, bench: missing}
    writer.survives_readers: {gate: enforced, unit: covered, bench: missing}
    writer.waits_for_writer: {gate: enforced, unit: covered, bench: missing}

  fetch:
    backup.holds_acknowledged_writes: {gate: enforced, unit: covered, bench: missing}
    failure.leaves_nothing_behind: {gate: enforced, unit: covered, bench: missing}
    handles.released: {gate: enforced, unit: covered, bench: missing}
    locks.never_dropped: {gate: enforced, unit: covered, bench: missing}
    memory.flat_under_soak: {gate: enforced, unit: covered, bench: missing}
    migration.survives_crash: {gate: enforced, unit: covered, bench: missing}
    open.converts_rollback_journal: {gate: enforced, unit: covered, bench: missing}
    open.read_only_works: {gate: enforced, unit: covered, bench: missing}
    open.safe_when_concurrent: {gate: enforced, unit: covered, bench: missing}
    pipeline.batch.independent_of_window_io: {gate: enforced, unit: covered, bench: missing}
    progress.counts_only_stored_pages: {gate: enforced, unit: covered, bench: missing}
    reader.survives_writer: {gate: enforced, unit: covered, bench: missing}
    restore.yields_backup: {gate: enforced, unit: covered, bench: missing}
    sidecars.not_mistaken_for_databases: {gate: enforced, unit: covered, bench: missing}
    storage.reclaimed_after_release: {gate: enforced, unit: covered, bench: missing}
    write.errors_surface: {gate: enforced, unit: covered, bench: missing}
    write.survives_crash: {gate: enforced, unit: covered, bench: missing}
    writer.survives_readers: {gate: enforced, unit: covered, bench: missing}
    writer.waits_for_writer: {gate: enforced, unit: covered, bench: missing}

  pipeline:
    checkpoint.never_silently_noops: {gate: enforced, unit: covered, bench: missing}
    checkpoint.refusal_is_not_fatal: {gate: enforced, unit: covered, bench: missing}
    failure.leaves_nothing_behind: {gate: enforced, unit: covered, bench: missing}
    memory.flat_under_soak: {gate: enforced, unit: covered, bench: missing}
    pipeline.batch.independent_of_window_io: {gate: enforced, unit: covered, bench: missing}
    storage.reclaimed_after_release: {gate: enforced, unit: covered, bench: missing}
    writer.survives_readers: {gate: enforced, unit: covered, bench: missing}

  pipeline.on_disk:
    checkpoint.errors_surface: {gate: enforced, unit: covered, bench: missing}
    checkpoint.never_silently_noops: {gate: enforced, unit: covered, bench: missing}
    checkpoint.refusal_is_not_fatal: {gate: enforced, unit: covered, bench: missing}
    failure.leaves_nothing_behind: {gate: enforced, unit: covered, bench: missing}
    handles.released: {gate: enforced, unit: covered, bench: missing}
    locks.never_dropped: {gate: enforced, unit: covered, bench: missing}
    memory.flat_under_soak: {gate: enforced, unit: covered, bench: missing}
    pipeline.batch.independent_of_window_io: {gate: enforced, unit: covered, bench: missing}
    storage.reclaimed_after_release: {gate: enforced, unit: covered, bench: missing}
    write.errors_surface: {gate: enforced, unit: covered, bench: missing}
    write.survives_crash: {gate: enforced, unit: covered, bench: missing}
    writer.survives_readers: {gate: enforced, unit: covered, bench: missing}
