"""What the actuator parts share: rotors, windings that heat, magnets, and datasheet arithmetic."""
