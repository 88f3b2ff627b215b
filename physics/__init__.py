"""Rigid bodies in reduced coordinates: describing, building and stepping a mechanism."""
