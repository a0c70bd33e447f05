"""Reads what meeting platforms export, and brings the files of one meeting together."""
