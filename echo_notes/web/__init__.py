"""The web app: pages and routes in front of the functions that the commands use."""
