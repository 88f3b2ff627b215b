"""The kernels that step a circuit and a mechanism together, and the records that they use."""
