"""Keeps a process that runs a team's tests from changing any file or server that was there before it.

The kernel refuses such a change, whatever makes it. So that ordinary tests still pass, Python's own
functions are given a private copy of each file that they change. Where the kernel cannot refuse, audit
hooks refuse what Python reports to them, and no other program may be started.
"""
