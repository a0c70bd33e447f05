"""The steps that write minutes for a transcript, unless those on its page are current."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.lines import Section
from echo_notes.core.locks import holding, lock
from echo_notes.core.outcome import Work
from echo_notes.core.progress import report
from echo_notes.core.settings import AnalysisSettings
from echo_notes.core.strings import fingerprint
from echo_notes.core.transcript import Transcript, without_marks
from echo_notes.core.wording import LABELS
from echo_notes.minutes.action_status import sync_ticks
from echo_notes.minutes.builtin import select_lines
from echo_notes.minutes.digest.queries import Reader, own_queries, own_query
from echo_notes.minutes.digest.stored import Digest
from echo_notes.minutes.filling import point_queries, with_points
from echo_notes.minutes.my_notes import read_points
from echo_notes.minutes.page import Event, is_current, record_event, save_analysis, written_by
from echo_notes.minutes.stored import Analysis
from echo_notes.minutes.template import Template
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.minutes.titles import plain_title
from echo_notes.models.gate import Gate
from echo_notes.vault.details import MINUTES_TITLE
from echo_notes.vault.platform_names import is_from_zoom
from echo_notes.vault.properties import timestamp
from echo_notes.vault.transcript_file import TranscriptFile

if TYPE_CHECKING:
    from echo_notes.minutes.digest.plan import DigestPlan


class MinutesPlan:
    """The minutes of one transcript in several templates, which share one digest."""

    def __init__(
        self, file: TranscriptFile, templates: Sequence[str], settings: AnalysisSettings, gate: Gate
    ) -> None:
        self.file, self._transcript, self._settings = file, file.read_with_chat(), settings
        self._reader = Reader("analysis", settings, settings.language, gate)
        self._model = settings.model_name if settings.has_model else settings.row.model
        has_words = any(without_marks(turn.text) for turn in self._transcript.utterances)
        self.templates = list(templates) if has_words else []
        self._points = read_points(file)
        self._outdated: dict[str, Template] = {}
        self.stretches: DigestPlan | None = None
        """What the model has yet to read. Its synthesis is the `digest`."""
        self.digest: Digest | None = None

    def write(self, template_id: str) -> Work:
        """Write one template's minutes under the transcript, or keep those that are there."""
        if not (template := self._outdated.pop(template_id, None)):
            self._keep(TemplateStore(self.file.vault).load(template_id))
            return "reused"
        digest, transcript = self.digest, self._transcript
        with self._noting_failure([template_id]):
            labels = LABELS[self.file.vault.notes.label_language]
            found = (
                digest_sections(digest, template)
                if digest
                else select_sections(transcript, template)
            )
            analysis = Analysis(
                made_from=self._made_from(template),
                provider=self._settings.provider,
                model=digest.model if digest else self._model,
                generated_at=timestamp(),
                trace_ids=digest.trace_ids if digest else (),
                title=digest.title if digest else self._plain_title(),
                sections=with_points(found, self._points, transcript, digest, labels),
                speakers=transcript.names,
            )
            save_analysis(self.file, transcript, template, analysis)
            done = {point.text for point in self._points if point.is_done}
            actions = [
                line for own in analysis.sections if own.kind == "actions" for line in own.lines
            ]
            if ticked := {line: True for line in actions if line.text in done}:
                sync_ticks(self.file, ticked)
        return "written"

    def prepare(self, forced: Collection[str], read_again: bool, held: ExitStack) -> None:
        """Choose the minutes to write and plan their digest, whose lock goes into `held`."""
        for template_id in self.templates:
            with suppress(EchoNotesError):  # `write` meets it again, and the other templates go on
                template = TemplateStore(self.file.vault).load(template_id)
                if self._is_outdated(template) or template_id in forced:
                    self._outdated[template_id] = template
        if not (self._outdated and self._settings.has_model):
            return
        from echo_notes.minutes.digest.plan import plan_digest

        held.enter_context(self._noting_failure(self._outdated))
        for template_id in self._outdated:
            self._note(template_id, "pending")
        own = [query for template in self._outdated.values() for query in own_queries(template)]
        own += point_queries(self._points)
        planned = plan_digest(self.file, self._transcript, self._reader, own, read_again)
        if isinstance(found := held.enter_context(planned), Digest):
            self.digest = found
        else:
            self.stretches = found

    def _is_outdated(self, template: Template) -> bool:
        if is_current(self.file, template, self._made_from(template)):
            return False
        return self._settings.has_model or written_by(self.file, template) in (None, "builtin")

    def _keep(self, template: Template) -> None:
        if is_current(self.file, template, self._made_from(template)):
            self._note(template.id, "done")
        else:
            report(
                f"The {template.id} of {self.file.path} were written by "
                f"{written_by(self.file, template)} and are kept. "
                "Run `analyze --force` to replace them with builtin ones."
            )

    def _made_from(self, template: Template) -> str:
        reader = self._reader
        inputs = (reader.id, reader.language) if self._settings.has_model else self._model
        wording = template.model_dump(exclude={"enabled", "keywords", "group"})
        return fingerprint(self._transcript.spoken, wording, inputs, *map(tuple, self._points))

    def _plain_title(self) -> str:
        """Zoom's names say nothing, so even a title of key phrases is better."""
        is_needed = is_from_zoom(self.file.recording_path())
        has_one = MINUTES_TITLE in self.file.properties()
        return plain_title(self._transcript) if is_needed and not has_one else ""

    def _note(self, template_id: str, event: Event, error: str = "") -> None:
        record_event(self.file, template_id, event, self._settings.provider, self._model, error)

    @contextmanager
    def _noting_failure(self, template_ids: Collection[str]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            for template_id in template_ids:
                with suppress(EchoNotesError, OSError):  # the first error is the one to report
                    self._note(template_id, "failed", str(explain(error)))
            raise


@contextmanager
def plan_minutes(
    file: TranscriptFile,
    templates: Sequence[str],
    settings: AnalysisSettings,
    gate: Gate,
    forced: Collection[str] = (),
    read_again: bool = False,
) -> Iterator[MinutesPlan]:
    """Find the minutes that are outdated or `forced`, and keep other commands off them meanwhile.

    With `read_again`, the stored digest is not used.
    """
    name = f"analysis-{fingerprint(file.vault.id, file.path)}"
    with holding(lock(name), "another command on this transcript"), ExitStack() as held:
        plan = MinutesPlan(file, templates, settings, gate)
        if not plan.templates:
            report(f"{file.path} holds no speech, so it gets no minutes.")
        plan.prepare(forced, read_again, held)
        yield plan


def digest_sections(digest: Digest, template: Template) -> tuple[Section, ...]:
    return tuple(
        Section(
            heading=section.heading,
            kind=section.kind,
            lines=digest.lines(key),
            possible=digest.possible(key),
        )
        for section in template.sections
        for key in [section.kind or own_query(template, section).key]
    )


def select_sections(transcript: Transcript, template: Template) -> tuple[Section, ...]:
    """The sections that the `builtin` provider can fill. The others need a language model."""
    by_kind = select_lines(transcript)
    return tuple(
        Section(heading=section.heading, kind=section.kind, lines=tuple(by_kind[section.kind]))
        for section in template.sections
        if section.kind in by_kind
    )
