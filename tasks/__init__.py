"""Prefect tasks: a few lines around a library function."""
