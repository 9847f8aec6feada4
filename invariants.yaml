# The regression suite: every built-in check that fits is enforced on the applications in examples/.
version: 1
levels: [unit, bench]

subjects:
  dashboard: {kind: sqlite, adapter: examples/dashboard/dashboard_adapter.py:Dashboard}
  fetch: {kind: sqlite, adapter: examples/fetch/fetch_adapter.py:Fetch}
  pipeline: {kind: duckdb, adapter: examples/pipeline/pipeline_adapter.py:InMemory}
  pipeline.on_disk: {kind: duckdb, adapter: examples/pipeline/pipeline_adapter.py:OnDisk}

invariants:
  checkpoint.never_silently_noops:
    applies_to: [dashboard, duckdb]
    violated_once: [The janitor dropped the result row of its checkpoint.]
  checkpoint.outlasts_short_readers: {applies_to: dashboard}
  checkpoint.refusal_is_not_fatal: {applies_to: duckdb}
  checkpoint.errors_surface: {applies_to: [dashboard, pipeline.on_disk]}
  storage.reclaimed_after_release: {}

  writer.survives_readers:
    violated_once: [The progress page read a rollback-journal database and killed the fetch job.]
  writer.waits_for_writer: {applies_to: sqlite}
  reader.survives_writer: {applies_to: sqlite}
  pipeline.batch.independent_of_window_io:
    violated_once: [A checkpoint that the window's transaction refused failed the batch.]
  reader.sees_latest_writes: {applies_to: sqlite}
  callers.safe_across_threads: {applies_to: [fetch, duckdb]}  # The dashboard refuses a second thread.
  callers.safe_across_processes: {applies_to: sqlite}
  callers.safe_across_fork: {applies_to: sqlite}

  backup.holds_acknowledged_writes: {applies_to: sqlite}
  restore.yields_backup: {applies_to: sqlite}
  sidecars.not_mistaken_for_databases: {applies_to: fetch}
  open.read_only_works: {applies_to: fetch}
  open.converts_rollback_journal: {applies_to: sqlite}
  open.safe_when_concurrent: {applies_to: sqlite}
  open.spares_unreadable_store: {applies_to: [sqlite, pipeline.on_disk]}

  write.survives_crash: {applies_to: [sqlite, pipeline.on_disk]}
  write.errors_surface: {applies_to: [sqlite, pipeline.on_disk]}
  write.is_atomic: {applies_to: [sqlite, pipeline.on_disk]}
  write.survives_retry: {applies_to: [sqlite, pipeline.on_disk]}
  write.takes_large_batch: {}
  write.takes_repeated_key: {}
  failure.leaves_nothing_behind: {}
  migration.survives_crash: {applies_to: sqlite}

  power.never_corrupts: {applies_to: [sqlite, pipeline.on_disk]}
  power.keeps_acknowledged_writes: {applies_to: [sqlite, pipeline.on_disk]}

  memory.flat_under_soak: {}
  storage.flat_under_soak: {}
  locks.never_dropped: {applies_to: [sqlite, pipeline.on_disk]}
  handles.released: {applies_to: [sqlite, pipeline.on_disk]}

  progress.counts_only_stored_pages:
    claim: The progress page never counts a page whose write failed.
    class: safety
    applies_to: fetch

  commit.quick_after_reader:
    claim: Once a long reader has come and gone, commits are about as quick as in a quiet store.
    class: liveness
    applies_to: dashboard
    requires: [bench]
    budget: {at_most: 3x, of: "*test_commit_quiet"}
