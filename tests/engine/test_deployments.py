"""Entries of `prefect.yaml`, and saved blocks, against the real engine."""

import pytest
import yaml

from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine
from echo_notes.engine.deployments import deploy, entrypoint
from tests.support.chat_server import ChatServer
from tests.support.engine import api, runs_of
from tests.support.notes import vtt, write

NIGHTLY = """
name: nightly
entrypoint: flows/clear_checkpoints.py:clear_checkpoints
parameters: {days: 30}
tags: [upkeep]
schedules:
  - {cron: "0 3 29 2 *", timezone: Asia/Shanghai}
  - {rrule: "FREQ=YEARLY", active: false}
"""


@pytest.fixture
def deployed(cli):
    from prefect.flows import load_flow_from_entrypoint
    from prefect.runner import Runner

    made = set()

    def deploy_entry(text):
        flow = load_flow_from_entrypoint(entrypoint(entry := yaml.safe_load(text)))
        made.add(own := deploy(entry, flow, Runner(), EngineClient(start_engine())))
        return api("GET", f"/deployments/{own}")

    yield deploy_entry
    for own in made:
        api("DELETE", f"/deployments/{own}")


def cron_of(deployment):
    return next(own for own in deployment["schedules"] if "cron" in own["schedule"])


def test_an_entry_means_what_it_means_to_prefect(deployed):
    saved = deployed(NIGHTLY)
    assert (saved["parameters"], saved["tags"]) == ({"days": 30}, ["upkeep"])
    assert cron_of(saved)["schedule"]["timezone"] == "Asia/Shanghai"
    assert {"cron" in own["schedule"]: own["active"] for own in saved["schedules"]} == {
        True: True,
        False: False,
    }


def test_a_choice_in_the_ui_lasts_until_its_entry_changes(deployed):
    saved = deployed(NIGHTLY)
    api("PATCH", f"/deployments/{saved['id']}/schedules/{cron_of(saved)['id']}", {"active": False})
    assert not cron_of(deployed(NIGHTLY))["active"]
    changed = cron_of(deployed(NIGHTLY.replace("0 3", "0 4")))
    assert changed["active"] and changed["schedule"]["cron"] == "0 4 29 2 *"


def test_a_block_gives_the_same_settings_with_and_without_submit(cli, vault):
    write(vault, "a.vtt", vtt("Ana: We decided to leave."))
    with ChatServer("ollama") as chat:
        cli.run("blocks", "save", "analysis", "plain", env=chat.environment())
        cli.run("config", "set", "analysis.reasoning_effort", "high")
        cli.run("process", "a.vtt", "--block", "plain")
    assert chat.requests and not any(b"high" in request.body for request in chat.requests)
    [queued] = cli.json("process", "a.vtt", "--block", "plain", "--submit")
    cli.run("tasks", "cancel", queued["run_id"])
    carried = runs_of(vault)[-1]["parameters"]["settings"]["analysis"]
    assert (carried["provider"], carried["reasoning_effort"]) == ("ollama", "auto")
