"""OpenAI's Whisper, a recogniser of about a hundred languages, on CTranslate2."""
