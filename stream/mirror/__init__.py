"""What should be in an output folder, and how it gets there."""
