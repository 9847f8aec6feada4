version: 4
subjects:
  dashboard:
    backup.holds_acknowledged_writes: {gate: enforced, unit: covered, bench: missing, optional operations: [backup]}
    callers.safe_across_fork: {gate: enforced, unit: covered, bench: missing}
    callers.safe_across_processes: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    checkpoint.errors_surface: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    checkpoint.never_silently_noops: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    checkpoint.outlasts_short_readers: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    commit.quick_after_reader: {gate: enforced, requires: [bench], unit: missing, bench: covered}
    failure.leaves_nothing_behind: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    handles.released: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint, write_many]}
    locks.never_dropped: {gate: enforced, unit: covered, bench: missing, optional operations: [background, backup, checkpoint, cycle, write_many]}
    memory.flat_under_soak: {gate: enforced, unit: covered, bench: missing, optional operations: [cycle]}
    migration.survives_crash: {gate: enforced, unit: covered, bench: missing, optional operations: [create_old]}
    open.converts_rollback_journal: {gate: enforced, unit: covered, bench: missing}
    open.safe_when_concurrent: {gate: enforced, unit: covered, bench: missing}
    open.spares_unreadable_store: {gate: enforced, unit: covered, bench: missing}
    pipeline.batch.independent_of_window_io: {gate: enforced, unit: covered, bench: missing, optional operations: [background, write_many]}
    power.keeps_acknowledged_writes: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint, write_many]}
    power.never_corrupts: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint, write_many]}
    reader.sees_latest_writes: {gate: enforced, unit: covered, bench: missing}
    reader.survives_writer: {gate: enforced, unit: covered, bench: missing}
    restore.yields_backup: {gate: enforced, unit: covered, bench: missing, optional operations: [backup, restore]}
    storage.flat_under_soak: {gate: enforced, unit: covered, bench: missing, optional operations: [cycle]}
    storage.reclaimed_after_release: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    write.errors_surface: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.is_atomic: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.survives_crash: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.survives_retry: {gate: enforced, unit: covered, bench: missing, optional operations: [create_old, write_many]}
    write.takes_large_batch: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.takes_repeated_key: {gate: enforced, unit: covered, bench: missing, optional operations: [create_old, write_many]}
    writer.survives_readers: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    writer.waits_for_writer: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}

  fetch:
    backup.holds_acknowledged_writes: {gate: enforced, unit: covered, bench: missing, optional operations: [backup]}
    callers.safe_across_fork: {gate: enforced, unit: covered, bench: missing}
    callers.safe_across_processes: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    callers.safe_across_threads: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    failure.leaves_nothing_behind: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    handles.released: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    locks.never_dropped: {gate: enforced, unit: covered, bench: missing, optional operations: [background, backup, cycle, discover, inspect, write_many]}
    memory.flat_under_soak: {gate: enforced, unit: covered, bench: missing, optional operations: [cycle]}
    migration.survives_crash: {gate: enforced, unit: covered, bench: missing, optional operations: [create_old]}
    open.converts_rollback_journal: {gate: enforced, unit: covered, bench: missing}
    open.read_only_works: {gate: enforced, unit: covered, bench: missing, optional operations: [inspect]}
    open.safe_when_concurrent: {gate: enforced, unit: covered, bench: missing}
    open.spares_unreadable_store: {gate: enforced, unit: covered, bench: missing}
    pipeline.batch.independent_of_window_io: {gate: enforced, unit: covered, bench: missing, optional operations: [background, write_many]}
    power.keeps_acknowledged_writes: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    power.never_corrupts: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    progress.counts_only_stored_pages: {gate: enforced, unit: covered, bench: missing}
    reader.sees_latest_writes: {gate: enforced, unit: covered, bench: missing}
    reader.survives_writer: {gate: enforced, unit: covered, bench: missing}
    restore.yields_backup: {gate: enforced, unit: covered, bench: missing, optional operations: [backup, restore]}
    sidecars.not_mistaken_for_databases: {gate: enforced, unit: covered, bench: missing, optional operations: [discover]}
    storage.flat_under_soak: {gate: enforced, unit: covered, bench: missing, optional operations: [cycle]}
    storage.reclaimed_after_release: {gate: enforced, unit: covered, bench: missing}
    write.errors_surface: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.is_atomic: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.survives_crash: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.survives_retry: {gate: enforced, unit: covered, bench: missing, optional operations: [create_old, write_many]}
    write.takes_large_batch: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.takes_repeated_key: {gate: enforced, unit: covered, bench: missing, optional operations: [create_old, write_many]}
    writer.survives_readers: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    writer.waits_for_writer: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}

  pipeline:
    callers.safe_across_threads: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    checkpoint.never_silently_noops: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    checkpoint.refusal_is_not_fatal: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    failure.leaves_nothing_behind: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    memory.flat_under_soak: {gate: enforced, unit: covered, bench: missing, optional operations: [cycle]}
    pipeline.batch.independent_of_window_io: {gate: enforced, unit: covered, bench: missing, optional operations: [background, write_many]}
    storage.flat_under_soak: {gate: enforced, unit: covered, bench: missing, optional operations: [cycle]}
    storage.reclaimed_after_release: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    write.takes_large_batch: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.takes_repeated_key: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    writer.survives_readers: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}

  pipeline.on_disk:
    callers.safe_across_threads: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    checkpoint.errors_surface: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    checkpoint.never_silently_noops: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    checkpoint.refusal_is_not_fatal: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    failure.leaves_nothing_behind: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint, write_many]}
    handles.released: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint, write_many]}
    locks.never_dropped: {gate: enforced, unit: covered, bench: missing, optional operations: [background, checkpoint, cycle, write_many]}
    memory.flat_under_soak: {gate: enforced, unit: covered, bench: missing, optional operations: [cycle]}
    open.spares_unreadable_store: {gate: enforced, unit: covered, bench: missing}
    pipeline.batch.independent_of_window_io: {gate: enforced, unit: covered, bench: missing, optional operations: [background, write_many]}
    power.keeps_acknowledged_writes: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint, write_many]}
    power.never_corrupts: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint, write_many]}
    storage.flat_under_soak: {gate: enforced, unit: covered, bench: missing, optional operations: [cycle]}
    storage.reclaimed_after_release: {gate: enforced, unit: covered, bench: missing, optional operations: [checkpoint]}
    write.errors_surface: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.is_atomic: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.survives_crash: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.survives_retry: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.takes_large_batch: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    write.takes_repeated_key: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
    writer.survives_readers: {gate: enforced, unit: covered, bench: missing, optional operations: [write_many]}
