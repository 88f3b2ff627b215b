"""What a numerical device is made of, read from its cards: its mesh, materials and doping."""
