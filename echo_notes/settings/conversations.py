from echo_notes.settings.sections import Section


class ConversationSettings(Section, frozen=True):
    pass
