"""From evidence to a matrix, to findings, to the report of a run. `settlement.settle` does it all."""
