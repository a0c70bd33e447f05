"""Review of candidates: the queue, suggested relations and the user's decisions."""
