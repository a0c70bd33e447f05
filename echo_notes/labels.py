"""The words that we write into notes, in English and Chinese."""

from echo_notes.packaged import packaged_toml

LABELS: dict[str, dict[str, str]] = packaged_toml("echo_notes", "labels.toml")
