"""Signed distance fields, and contact between any two shapes that can be seen as one."""
