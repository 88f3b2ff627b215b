"""Expressions as data: parsed into a graph, and run with exact derivatives by one kernel."""
