"""Triangle meshes: reading them, their mass, and distances to them."""
