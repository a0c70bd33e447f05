"""Parameters that several flows take, described once for the Prefect UI's forms."""

from typing import Annotated

from pydantic import Field

from echo_notes.core.settings import Overrides

VaultId = Annotated[
    str, Field(description="The id that `echo-notes init` prints. Empty means the default vault.")
]
Recording = Annotated[
    str, Field(description="The audio, video or exported transcript, relative to the vault.")
]
Transcript = Annotated[str, Field(description="The .transcript.md file, relative to the vault.")]
Note = Annotated[
    str | None, Field(description="The note that links to the recording, relative to the vault.")
]
Companions = Annotated[
    list[str] | None, Field(description="Its transcript and chat, if they are not named like it.")
]
Templates = Annotated[
    list[str] | None, Field(description="Template ids. Empty means those that the note chooses.")
]
Force = Annotated[bool, Field(description="Redo finished work. Edits are kept in a backup.")]
Blocks = Annotated[list[str] | None, Field(description="Names of saved provider blocks to use.")]
RunSettings = Annotated[
    Overrides | None, Field(description="Settings for this run, by section and name. Never a key.")
]
Consent = Annotated[bool, Field(description="Agree to the upload, also if this file is private.")]
Background = Annotated[
    bool, Field(description="Nobody asked for this run, so it sends nothing private.")
]
