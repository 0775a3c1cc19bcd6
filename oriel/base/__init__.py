"""What every other package builds on: time, geometry, outside text, sound and errors."""
