"""What the circuit and the physics side share: errors, units, records and the compiler."""
