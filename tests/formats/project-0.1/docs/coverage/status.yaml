version: 1
subjects:
  notes:
    checkpoint.never_silently_noops: {gate: tracked, unit: failing, external: missing}
    flush.keeps_batch: {gate: enforced, unit: covered, external: missing}
    search.finds_all: {gate: advisory, unit: skipped, external: missing}
    write.errors_surface: {gate: enforced, unit: covered, external: missing}
    writer.survives_readers: {gate: enforced, unit: covered, external: missing}

  relay:
    send.is_in_order: {gate: enforced, requires: [external], unit: missing, external: covered}

  scratch:
    flush.keeps_batch: {gate: exempt}
