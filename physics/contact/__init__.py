"""The contact solver, which also holds joint friction, stops, couplings and loops."""
