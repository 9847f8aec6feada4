"""Code that runs inside the pytest process that repeats the team's tests."""
