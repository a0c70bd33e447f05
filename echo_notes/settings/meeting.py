from echo_notes.settings.sections import Section


class MeetingSettings(Section, frozen=True):
    pass
