"""Where the engine keeps its runs, and how another machine reaches it."""

from urllib.parse import urlsplit

from pydantic import Field, field_validator

from echo_notes.settings.sections import Section


class EngineSettings(Section, frozen=True):
    database: str = "sqlite"
    """Or `postgres` for a private server, or the address of one that is there already."""
    tunnel_port: int = Field(0, ge=0, le=65_535)
    """This machine's end of the tunnel to another's engine. 0 means the same port as there."""

    @field_validator("database")
    @classmethod
    def _require_known(cls, database: str) -> str:
        named = database.strip().lower()
        if named in ("sqlite", "postgres", "postgresql"):
            return named.removesuffix("ql")
        url = urlsplit(database.strip())
        is_postgres = url.scheme.removesuffix("+asyncpg") in ("postgres", "postgresql")
        if not is_postgres or not url.hostname or url.port == 0 or len(url.path) < 2:
            raise ValueError("Give sqlite, postgres or postgresql://USER@HOST:PORT/DATABASE")
        if url.password is not None or url.query:
            raise ValueError("An address holds no password or query; use ~/.pgpass and PGSSLMODE")
        return f"postgresql://{url.netloc}{url.path}"
