"""Which device stands for the system's sound, among those that each system lists."""

import sys
from types import SimpleNamespace

import pytest

from echo_notes.core.settings import Settings
from echo_notes.recording.capture.control import new_session
from live import capture, inputs, loopback
from live.inputs import find_input, list_devices


@pytest.fixture
def machine(monkeypatch):
    def arrange(platform, *names, interfaces=1):
        listed = [(name, interface) for interface in range(interfaces) for name in names]
        devices = [
            {"name": name, "index": index, "hostapi": interface, "max_input_channels": 2}
            for index, (name, interface) in enumerate(listed)
        ]
        default = SimpleNamespace(device=[0, 0], hostapi=0)
        library = SimpleNamespace(query_devices=lambda: devices, default=default)
        monkeypatch.setitem(sys.modules, "sounddevice", library)
        monkeypatch.setattr(inputs, "sys", SimpleNamespace(platform=platform))

    return arrange


def test_windows_records_the_default_output_or_a_named_one(machine, monkeypatch):
    machine("win32", "Microphone (USB)", interfaces=3)
    monkeypatch.setattr(loopback, "outputs", lambda: ["Speakers", "Headphones"])
    assert [(own["name"], own["system_audio"]) for own in list_devices()] == [
        ("Speakers (loopback)", True),
        ("Headphones (loopback)", True),
        ("Microphone (USB)", False),
    ]
    default, named = find_input("default", 1), find_input("headphones", 1)
    assert (default.device, default.output, named.output) == (None, None, "Headphones")


def test_a_mac_uses_a_virtual_device_that_is_installed(machine):
    machine("darwin", "MacBook Air Microphone", "BlackHole 2ch")
    assert inputs.name_inputs(["default", "default"]) == ["MacBook Air Microphone", "BlackHole 2ch"]


def test_a_plain_mac_records_the_microphone_and_says_how_to_get_the_rest(
    machine, vault, monkeypatch
):
    machine("darwin", "MacBook Air Microphone")
    monkeypatch.setattr(capture, "Devices", inputs.name_inputs)
    session = new_session(vault, Settings(live={"system_audio": "default"}), None, None)
    opened, notice = capture._open_source(session, ["default", "default"])
    assert opened == ["MacBook Air Microphone"] and "Install BlackHole" in notice
    saved = session.reread()
    assert (saved.sides, saved.settings) == (1, {"live": {"system_audio": ""}})
