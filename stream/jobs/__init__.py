"""What was promised, and what runs next."""
