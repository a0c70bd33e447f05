"""Where the engine listens, and the environment that ties a Prefect process to it alone."""

import os
from importlib.metadata import version
from pathlib import Path

import certifi

from echo_notes.core.home import home_folder
from echo_notes.core.proxies import direct_environment
from echo_notes.core.stored import Stored, read_stored
from echo_notes.core.writer import write_text
from echo_notes.models.store import cache_environment

RELEASE = version("echo-notes")
"""Of the code in this process, even if another has been installed since."""

_FIXED = {
    # No telemetry, Prefect's or its UI's.
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
    "PREFECT_SERVER_API_CSRF_PROTECTION_ENABLED": "true",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    # Stored events would be most of the database, and repeat what the runs show.
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    # Nothing of ours waits for these, and every few seconds they would wake an idle laptop.
    "PREFECT_SERVER_SERVICES_LATE_RUNS_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_PAUSE_EXPIRATIONS_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_CLEANUP_RECONCILER_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_CANCELLATION_CLEANUP_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_REPOSSESSOR_LOOP_SECONDS": "60",
    "PREFECT_SERVER_SERVICES_FOREMAN_LOOP_SECONDS": "30",
    "PREFECT_SERVER_EVENTS_PROACTIVE_GRANULARITY": "PT30S",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    # Chunks have a core each; more threads inside NumPy would only compete with them.
    "OPENBLAS_NUM_THREADS": "1",
}


HELD_PREFIX = "ECHO_HELD_"
"""Carries Claude's variables to that program, unseen by the libraries in our own processes."""


class EngineState(Stored):
    """How to reach the engine. It outlasts restarts, so the UI keeps its address and password."""

    port: int
    password: str
    pid: int
    release: str
    database: str = "sqlite"
    """The setting `engine.database` that it was started with."""
    deployments: dict[str, str] = {}
    """Ids by flow name. Empty until the engine is ready, and once it is about to exit."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


def state_path() -> Path:
    return home_folder("engine") / "state.json"


def log_path() -> Path:
    return home_folder("engine") / "engine.log"


def ui_folder() -> Path:
    return home_folder("engine") / "ui"


def results_folder() -> Path:
    """Prefect pickles the error of each failed flow to here, even with results switched off."""
    return home_folder("engine") / "storage"


def read_state() -> EngineState | None:
    return read_stored(state_path(), EngineState, "Remove it; the engine makes a new one.")


def inherited_environment() -> dict[str, str]:
    """Our environment, without the settings of another Prefect server, collector or account."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PREFECT_", "OTEL_", "OPENAI_", "ANTHROPIC_"))
    }
    kept |= {
        HELD_PREFIX + name: own for name, own in os.environ.items() if name.startswith("ANTHROPIC_")
    }
    return kept | cache_environment() | {"ECHO_NOTES_HOME": str(home_folder())}


def prefect_environment(state: EngineState) -> dict[str, str]:
    """Prefect's settings for this engine. They must be in force before Prefect is imported."""
    folder = home_folder("engine")
    return _FIXED | {
        "PREFECT_HOME": str(folder),
        "PREFECT_PROFILES_PATH": str(folder / "profiles.toml"),
        "PREFECT_LOCAL_STORAGE_PATH": str(results_folder()),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(ui_folder()),
        "PREFECT_API_URL": f"{state.url}/api",
        "PREFECT_SERVER_UI_API_URL": f"{state.url}/api",
        "PREFECT_API_SSL_CERT_FILE": str(_one_certificate()),
        "PREFECT_API_AUTH_STRING": state.password,
        "PREFECT_SERVER_API_AUTH_STRING": state.password,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": state.url,
        **direct_environment(),
    }


def _one_certificate() -> Path:
    """Prefect's clients speak plain HTTP to us, yet each would load all certificates, for 30 ms."""
    if not (file := home_folder("engine") / "certificate.pem").exists():
        first, end, _ = Path(certifi.where()).read_text("utf-8").partition("END CERTIFICATE-----\n")
        write_text(file, first + end)
    return file
