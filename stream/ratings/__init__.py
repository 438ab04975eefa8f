"""What the scores of a listening test show."""
