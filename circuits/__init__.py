"""Modified nodal analysis: the solver, the devices, the hooks of parts and the netlist reader."""
