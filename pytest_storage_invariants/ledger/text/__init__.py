"""Reading and writing text: files, YAML, quantities, the limits on input, and the wording of messages."""
