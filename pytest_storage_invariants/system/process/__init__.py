"""The harness's child processes: starting them, talking to them, looking at them and ending them."""
