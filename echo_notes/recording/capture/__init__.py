"""Live recordings as commands and flows see them. The process that makes them is in `live`."""
