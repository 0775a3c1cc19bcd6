"""One function for each action. Each resolves what was named, makes it ready, and drafts the answer."""
