"""Reads SPICE netlists."""
