"""Encodings: maps from a genome, which is a point in the unit cube, to a gait and back (thesis 5.2)."""
