"""An adapter as a workload: its import, its processes, and the calls that the harness makes in them."""
