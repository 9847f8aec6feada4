"""The rivals' own connections, in the processes where they live."""
