"""Names and terms from the vault, put in where the recogniser wrote their sound otherwise."""
