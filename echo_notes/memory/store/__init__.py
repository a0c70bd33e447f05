"""The stored records of memory, and the status of each entry that follows from them."""
