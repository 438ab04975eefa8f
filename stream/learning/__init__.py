"""Which setting is certified for a profile, and the measuring that shows it."""
