"""Recording live sources and pushed frames into the live session."""
