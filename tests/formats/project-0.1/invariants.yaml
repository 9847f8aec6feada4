version: 1
levels: [unit, external]
issue_url: https://example.org/issues/{}

subjects:
  notes: {kind: store, adapter: "notes.py:NotesAdapter"}
  relay: {kind: sink, external: true}
  scratch: {kind: sink}

invariants:
  write.errors_surface:
  writer.survives_readers:
    violated_once: ["#3"]
  checkpoint.never_silently_noops:
    tracked: {notes: "#7"}
  flush.keeps_batch:
    claim: A failed flush keeps its batch.
    class: safety
    applies_to: [notes, scratch]
    exempt:
      scratch: {reason: It keeps nothing., proven_by: "*.test_scratch_discards"}
  send.is_in_order:
    claim: Messages leave in the order in which they came.
    applies_to: relay
    requires: external
    proven_by: {relay: "*.TestOrder"}
  search.finds_all:
    claim: A search finds every note.
    applies_to: store
    enforced: false
