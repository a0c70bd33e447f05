"""Media files as streams of samples, cut into chunks of speech."""
