"""Finds where geoms touch: a broad pass on bounds, then a narrow pass on each pair."""
