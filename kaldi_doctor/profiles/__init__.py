"""What each toolkit needs of a directory, and how bad each fault is for it."""
