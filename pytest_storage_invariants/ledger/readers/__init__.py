"""The readers of the reports that test runners write. Each turns a file into evidence."""
