"""A world deck in words. `oriel.world` has the model; see docs/world.md."""
