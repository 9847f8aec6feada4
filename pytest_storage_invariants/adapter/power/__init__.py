"""What a disk may hold after a power cut, worked out from a record of the application's system calls."""
