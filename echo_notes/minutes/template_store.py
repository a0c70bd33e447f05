"""The templates of a vault: ours, each replaced by the user's file of that name, and theirs."""

from dataclasses import dataclass
from pathlib import Path

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.files import delete_file, fold, is_reserved
from echo_notes.core.progress import warn
from echo_notes.core.resources import packaged_text
from echo_notes.core.strings import fingerprint
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import (
    is_revision,
    keep_revision,
    read_text,
    replace_text,
    update,
    write_text,
)
from echo_notes.minutes.template import Template, parse_template
from echo_notes.vault.finding import original_of
from echo_notes.vault.folder import Vault, as_text, slug
from echo_notes.vault.properties import Bare, write_properties

BUILT_IN = (
    *("work-minutes", "study-notes", "product-requirement-mining", "manager-sync-minutes"),
    *("product-manager-minutes", "project-manager-minutes", "engineering-minutes", "sales-minutes"),
    *("customer-success-minutes", "operations-minutes", "hr-minutes"),
)


@dataclass(frozen=True)
class TemplateStore:
    vault: Vault

    def ids(self) -> list[str]:
        return list(dict.fromkeys([*BUILT_IN, *self.files()]))

    def files(self) -> dict[str, Path]:
        """The user's files, by id."""
        found = sorted(self._folder.glob("*.[mM][dD]"))
        return {id_for(as_text(f.stem)): f for f in found if not _is_left_over(f.name)}

    def text(self, template_id: str) -> str:
        own = self.files().get(template_id)
        return read_text(own) if own else self.shipped(template_id)

    def shipped(self, name: str, language: str | None = None) -> str:
        language = language or self.vault.notes.label_language
        return packaged_text(__package__, f"templates/{language}/{name}.md")

    def load(self, template_id: str) -> Template:
        with about(self.files().get(template_id)):
            return parse_template(template_id, self.text(template_id))

    def readable(self) -> list[Template]:
        """The templates that can be read. Each of the others gives a warning."""
        templates = []
        for template_id in self.ids():
            try:
                templates.append(self.load(template_id))
            except EchoNotesError as error:
                warn(error)
        return templates

    def find(self, name: str) -> str:
        """The id for an id or a name, in any letter case and, for ours, either language."""
        if id_for(name) in self.ids():
            return id_for(name)
        ours = (parse_template(id, self.shipped(id, own)) for own in LABELS for id in BUILT_IN)
        for template in (*self.readable(), *ours):
            if fold(template.name) == fold(name.strip()):
                return template.id
        raise UsageError(f"There is no template {name!r}. `echo-notes templates` lists them.")

    def editable(self, template_id: str) -> Path:
        """The template's file in the vault, put there first if need be."""
        if template_id not in self.files():
            self.save(template_id, self.shipped(template_id))
        return self.files()[template_id]

    def add(self, name: str) -> Path:
        if (template_id := id_for(name)) in self.ids():
            raise UsageError(f"There is a template {template_id} already. Choose another name.")
        return self.save(template_id, write_properties(self.shipped("new"), {"name": name}))

    def save(self, template_id: str, text: str) -> Path:
        write_text(path := self._place(template_id), text)
        return path

    def revise(self, template_id: str, text: str, was: str, backs_up: bool = False) -> None:
        """Save the user's edit, if it is a template and started from the present text."""
        parse_template(template_id, text)
        absent = self.shipped(template_id) if template_id in BUILT_IN else ""
        replace_text(self._place(template_id), text, was, absent, backs_up)

    def delete(self, template_id: str, default: str) -> Path:
        """Remove one of the user's templates. Returns where its text is kept."""
        if template_id in BUILT_IN:
            raise UsageError(f"{template_id} comes with Echo Notes. Disable it instead.")
        self._require_other(template_id, default)
        kept = keep_revision(path := self.files()[template_id])
        delete_file(path)
        return kept

    def _require_other(self, template_id: str, default: str) -> None:
        if template_id == id_for(default):
            raise UsageError(
                f"{template_id} is the default template. Make another the default first."
            )

    def enable(self, template_id: str, enabled: bool, default: str = "") -> Path:
        if default and not enabled:
            self._require_other(template_id, default)
        path, flag = self.editable(template_id), Bare(str(enabled).lower())
        update(path, lambda text: write_properties(text, {"enabled": flag}))
        return path

    def restore(self, template_id: str) -> Path | None:
        """Go back to our text. Returns where the user's is kept, if it differed."""
        if template_id not in BUILT_IN:
            raise UsageError(f"{template_id} is your own template, so there is none to go back to.")
        if not (path := self.files().get(template_id)):
            return None
        kept = (
            None if path.read_bytes() == self.shipped(template_id).encode() else keep_revision(path)
        )
        delete_file(path)
        return kept

    def _place(self, template_id: str) -> Path:
        return self.files().get(template_id) or self._folder / f"{template_id}.md"

    @property
    def _folder(self) -> Path:
        return self.vault.path(self.vault.notes.templates_folder.strip("/"))


def _is_left_over(name: str) -> bool:
    return name.startswith(".") or is_revision(name) or bool(original_of(name))


def id_for(name: str) -> str:
    """A template's id: letters and digits of any script, safe in a marker and as a file's name."""
    own = slug(name)[:60].rstrip("-") or f"custom-{fingerprint(name)[:6]}"
    return f"custom-{own}" if is_reserved(own) else own
