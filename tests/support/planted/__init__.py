"""Generated footage with messages planted on it, and a reader to find them again."""
