"""Filling the index: change detection, importing files, and rebuilding what was lost."""
