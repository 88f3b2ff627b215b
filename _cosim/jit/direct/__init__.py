"""Writes LLVM's language straight from cosim's own kernels and hooks, many times sooner than numba.

It knows only the little of Python that they use, and gives it the meaning that numba does. For
anything else it raises `Unsupported`, and numba compiles the whole entry point.
"""
