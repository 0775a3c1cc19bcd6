"""`oriel doctor`: what this machine can record, and whether the configured set-up works."""
