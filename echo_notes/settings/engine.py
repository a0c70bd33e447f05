from echo_notes.settings.sections import Section


class EngineSettings(Section, frozen=True):
    pass
