from echo_notes.settings.sections import Section


class ZettelSettings(Section, frozen=True):
    pass
