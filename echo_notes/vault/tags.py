"""A note's tags, from its frontmatter and its text."""

import re

from echo_notes.vault.folder import fold
from echo_notes.vault.links import visible_text
from echo_notes.vault.properties import as_list, read_properties

_INLINE = re.compile(r"(?<![\x21-\x7e])#([\w/-]+)")


def find_tags(text: str) -> set[str]:
    """Return a note's tags without the `#`, folded to lower case."""
    properties = read_properties(text)
    listed = [tag for key in ("tags", "tag") for tag in as_list(properties.get(key))]
    spaced = [part for tag in listed for part in tag.split()]
    return {fold(tag.lstrip("#")) for tag in listed + spaced + _INLINE.findall(visible_text(text))}
