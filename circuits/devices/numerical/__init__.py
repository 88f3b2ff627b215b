"""Devices that are solved on a mesh, from their doping: those of ngspice's CIDER.

As on their cards, densities are per cm^3 here, and lengths are in cm once they have been read.
"""
