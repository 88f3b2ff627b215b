"""Meters the energy of every element as the run goes, and watches the ratings of parts."""
