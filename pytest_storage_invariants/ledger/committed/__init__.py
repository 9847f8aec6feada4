"""The status file and the page that a project commits, and what differs between two status files."""
