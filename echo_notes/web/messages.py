"""The library's notices and errors in the app's words."""


def in_app_words(message: str, language: str) -> str:
    return message
