version: 4
external:
  - sink.kafka
subjects:
  dashboard:
    commit.fast: {gate: advisory, unit: skipped, integration: missing}
    memory.flat: {gate: enforced, unit: failing, integration: missing}

  sink.file:
    commit.fast: {gate: advisory, unit: missing, integration: missing}
    sink.keeps: {gate: tracked, requires: [integration], unit: missing, integration: missing}

  sink.kafka:
    sink.keeps: {gate: enforced, requires: [integration], unit: missing, integration: covered}

  sink.noop:
    sink.keeps: {gate: exempt}
