"""What is on the source disk. Nothing here writes to it."""
