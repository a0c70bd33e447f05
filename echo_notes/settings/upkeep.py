from echo_notes.settings.sections import Section


class UpkeepSettings(Section, frozen=True):
    pass
