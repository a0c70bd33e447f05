"""Who spoke when: voice vectors, their clusters, and the prints of named voices."""
