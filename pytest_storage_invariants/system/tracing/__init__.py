"""Watches a subject's system calls from a process of its own, with ptrace and a seccomp filter."""
