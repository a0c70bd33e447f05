"""Prefect tasks: one for each stage, with a few lines around a step of the library."""
