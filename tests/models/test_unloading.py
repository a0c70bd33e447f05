import weakref

from echo_notes.models.unloading import LoadedModels
from tests.support.command import wait_for


class Model:
    def __init__(self, name):
        self.name = name


def test_a_model_is_loaded_once_while_it_is_asked_for():
    load = LoadedModels(Model)
    assert load("a") is load("a") and load("b").name == "b"


def test_an_idle_model_is_freed_and_comes_back():
    load = LoadedModels(Model, idle_s=0.01)
    for _ in range(2):
        loaded = weakref.ref(load("a"))
        wait_for(lambda loaded=loaded: loaded() is None)
    assert load("a").name == "a"
