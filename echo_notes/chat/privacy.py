"""Tracks the files that replies drew on, and which of them the index now holds as private."""

from collections.abc import Iterable, Sequence

from echo_notes.chat.conversation import Reply, Source, Turn, drawing_on
from echo_notes.search.store import with_index
from echo_notes.vault.folder import Vault


class PrivacyTracker:
    def __init__(self, vault: Vault) -> None:
        query = """SELECT path, private, recording_id FROM files
            WHERE private OR recording_id NOT NULL"""
        rows = with_index(vault, lambda index: index.rows(query))
        self.private = {row["path"] for row in rows if row["private"]}
        self._recordings = {row["path"]: row["recording_id"] for row in rows}

    def record(self, reply: Reply, paths: Iterable[str], is_cited: bool) -> None:
        """Record that a reply was given words of these files, for `forget` and for privacy."""
        sources = {source.path: source for source in reply.sources}
        for path in paths:
            if is_cited or path not in sources:
                recording_id = self._recordings.get(path)
                sources[path] = Source(path=path, recording_id=recording_id, is_cited=is_cited)
        reply.sources = list(sources.values())
        reply.private |= not self.private.isdisjoint(sources)

    def private_turns(self, turns: Sequence[Turn]) -> set[int]:
        """Find the turns whose replies were private, or drew on what has become private since."""
        recordings = {self._recordings[path] for path in self.private} - {None}

        def is_private(source: Source) -> bool:
            return source.path in self.private or source.recording_id in recordings

        public = [number for number, turn in enumerate(turns) if not turn.reply.private]
        since = drawing_on([turns[number] for number in public], is_private)
        return set(range(len(turns))).difference(public) | {public[place] for place in since}
