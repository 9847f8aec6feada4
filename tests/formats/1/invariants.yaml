version: 1
levels: [unit, bench]
output: .
issue_url: https://example.org/issues/{}
subjects:
  notes: {kind: store, adapter: notes.py:NotesAdapter, timeout: 30s}
  relay: {kind: sink, external: true}
invariants:
  checkpoint.never_silently_noops:
    tracked: {notes: "#7"}
  writer.waits_for_writer:
    with: {linger: 40ms}
    violated_once: ["#3"]
  flush.keeps_batch:
    claim: A failed flush keeps its batch.
    class: safety
    proven_by: {notes: "*.test_keeps"}
    exempt:
      relay: {reason: It keeps nothing., until: 2999-01-01}
  write.is_quick:
    claim: A write takes under a second.
    applies_to: store
    enforced: false
    requires: [bench]
    budget: {at_most: 1s, stat: q3}
