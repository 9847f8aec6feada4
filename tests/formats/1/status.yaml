version: 1
subjects:
  notes:
    checkpoint.never_silently_noops: {gate: tracked, unit: failing, bench: missing}
    flush.keeps_batch: {gate: enforced, unit: covered, bench: missing}
    write.is_quick: {gate: advisory, requires: [bench], unit: missing, bench: covered}
    writer.waits_for_writer: {gate: enforced, unit: covered, bench: missing}

  relay:
    flush.keeps_batch: {gate: exempt}
