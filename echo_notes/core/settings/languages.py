"""The codes of spoken languages."""

_ALL = """
aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ceb ch ckb co cr cs cu cv
cy da de dv dz ee el en eo es et eu fa ff fi fil fj fo fr fy ga gd gl gn gu gv ha haw he hi ho hr
ht hu hy hz ia id ie ig ii ik io is it iu ja jv jw ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la
lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or
os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg
th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo yue za zh zu
"""
_PARAKEET = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"

LANGUAGES = frozenset(_ALL.split())
"""ISO 639-1, and the few other codes that Whisper or a provider uses."""
PARAKEET_LANGUAGES = tuple(_PARAKEET.split())
NOT_LATIN = "bg", "el", "ru", "uk"
"""Those of Parakeet's that have another alphabet."""
