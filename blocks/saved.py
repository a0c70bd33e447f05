"""Saved blocks as settings for one run."""

from collections.abc import Iterable

from prefect.client.orchestration import get_client
from prefect.exceptions import ObjectNotFound

from blocks.providers import BLOCK_TYPES
from echo_notes.errors import UsageError
from echo_notes.settings import Overrides


def overrides_from(names: Iterable[str]) -> Overrides:
    """A name stands for the block of each purpose that has one by that name."""
    return {purpose: values for name in names for purpose, values in _named(name).items()}


def _named(name: str) -> Overrides:
    found = {}
    with get_client(sync_client=True) as client:
        for block in BLOCK_TYPES:
            try:
                saved = client.read_block_document_by_name(name, block.get_block_type_slug())
            except ObjectNotFound:
                continue
            # With every field, so that none is left over from another provider's settings.
            defaults = {key: field.default for key, field in block.model_fields.items()}
            found[block.purpose] = {key: saved.data.get(key) or defaults[key] for key in defaults}
    if not found:
        raise UsageError(f"There is no block {name!r}. `echo-notes blocks` lists them.")
    return found
