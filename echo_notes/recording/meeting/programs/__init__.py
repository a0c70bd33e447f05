"""The Claude and Codex command-line programs as models that can read and do nothing else."""
