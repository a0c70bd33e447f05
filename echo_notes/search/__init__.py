"""Recall: the one index, ranking, cited answers and briefs."""
