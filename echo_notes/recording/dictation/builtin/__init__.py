"""Clean-up with no model. It only deletes and moves words, and keeps them if it is unsure."""
