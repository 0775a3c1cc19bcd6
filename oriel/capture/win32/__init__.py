"""Screens and windows on Windows: DXGI duplication or GDI for the pixels, and user32 for the rest."""
