"""Starts the private Prefect server and launches deployments by name."""
