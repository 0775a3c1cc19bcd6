"""Optional extras that read meaning from pixels and sound."""
