"""What makes the calls: an adapter, a program behind an adapter, or a team's tests."""
