"""The glossary: names and terms from the vault, which replace words that sound like them."""
