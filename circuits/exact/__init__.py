"""Exact steps from edge to edge, for a switched circuit that is linear between its edges."""
