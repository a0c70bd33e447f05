from echo_notes.settings.sections import Section


class DictationSettings(Section, frozen=True):
    pass


class CalendarSettings(Section, frozen=True):
    pass
