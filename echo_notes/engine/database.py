"""The engine's database: SQLite, a private PostgreSQL, or a server that is there already."""

import sys
from typing import NoReturn

from echo_notes.core.errors import EchoNotesError, UsageError

if sys.platform != "win32":
    from echo_notes.engine import postgres

_CONNECT_LIMIT_S = 10


def database_environment(database: str) -> dict[str, str]:
    """What points Prefect's server at the database, once that answers."""
    if database == "sqlite":
        return {}
    if database != "postgres":
        _require_reachable(url := database)
    elif sys.platform == "win32":
        _refuse_private_postgres()
    else:
        url = postgres.start_postgres()
    return {"PREFECT_SERVER_DATABASE_CONNECTION_URL": url.replace("://", "+asyncpg://", 1)}


def require_private_postgres() -> None:
    if sys.platform == "win32":
        _refuse_private_postgres()
    else:
        postgres.find_programs()


def stop_database() -> None:
    if sys.platform != "win32":
        postgres.stop_postgres()


def _refuse_private_postgres() -> NoReturn:
    raise UsageError(
        "A private PostgreSQL needs Linux or macOS. On Windows, set engine.database to sqlite, or "
        "to your own server as postgresql://USER@HOST:PORT/DATABASE."
    )


def _require_reachable(url: str) -> None:
    import asyncio

    import asyncpg  # type: ignore[import-untyped]

    async def connect() -> None:
        await (await asyncpg.connect(url, timeout=_CONNECT_LIMIT_S)).close()

    try:
        asyncio.run(connect())
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        cause = error if isinstance(error, asyncpg.PostgresError) else "it does not answer"
        raise EchoNotesError(
            f"The database {url} cannot be reached: {cause}. Queued work is kept. Start it, check "
            "~/.pgpass, or correct the setting engine.database."
        ) from None
