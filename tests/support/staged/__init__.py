"""Seeded clips of a page in real Chromium, with toasts from real libraries or with lines that come and go."""
