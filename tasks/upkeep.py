"""`maintain`, `translate` and `report`. Each request to a model is a cached task."""

from echo_notes.knowledge.needs import require_model
from echo_notes.maintenance import Maintenance
from tasks.checkpointed import run_checkpointed
from tasks.job import Job


def refine_notes(job: Job, wanted: list[str], preview: bool) -> None:
    from echo_notes.knowledge.wiki.raw import choose_raw
    from echo_notes.knowledge.wiki.refining import Call, maintain

    paths = choose_raw(job.vault, job.settings.upkeep, wanted)
    job.outcome.maintenance = result = Maintenance()
    with job.stage("chat") as force:
        call = Call(job.vault, job.settings, paths, preview, force)
        maintain(call, job.gate, run_checkpointed, result)


def translate_note(job: Job, source: str, to: str, replace: bool, lines: str | None) -> None:
    from echo_notes.knowledge.translation import notes
    from echo_notes.knowledge.translation.languages import find_language

    language = find_language(to or job.settings.upkeep.translate_to)
    original = notes.Original.read(job.vault, source)
    require_model(job.settings.chat, "Translating")
    with job.stage("chat") as force:
        translator = original.translator(language, job.settings.chat, job.gate, run_checkpointed)
        if replace:
            notes.replace_original(original, translator, lines)
        else:
            notes.write_copy(original, translator, force)
    job.outcome.note = source if replace else notes.copy_path(original, language)


def report_week(job: Job, week: str) -> None:
    from echo_notes.knowledge.report.writing import write_report

    job.outcome.note = write_report(job.vault, job.settings, week).markdown
