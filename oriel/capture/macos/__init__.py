"""Screens and windows on macOS: ScreenCaptureKit for the pixels, and Quartz for the rest."""
