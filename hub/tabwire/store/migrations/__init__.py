"""Opening a database, and bringing it to the current format. The migrations are Alembic's, numbered from 0001."""

from pathlib import Path

from sqlalchemy import Connection, Engine, inspect
from sqlalchemy.exc import DatabaseError

from tabwire.errors import StorageError
from tabwire.messages import phrase
from tabwire.store.engines import begin_writing, disable_idle_timeout, engine_for
from tabwire.store.locks import SCHEMA

FOLDER = Path(__file__).parent


def open_engine(location: Path | str, connections: int = 1) -> Engine:
    where = str(location) if isinstance(location, Path) else "the PostgreSQL database"
    try:
        engine = engine_for(location, connections)
        with engine.connect() as connection:
            begin_writing(connection, [SCHEMA])  # Of nodes that start together, one migrates and the rest wait.
            _migrate(connection, where)
            connection.commit()
    except (OSError, DatabaseError) as error:
        raise StorageError(
            phrase("storage.cannot_open", where=where, cause=str(getattr(error, "orig", error)).strip())
        ) from None
    return engine


def _migrate(connection: Connection, where: str) -> None:
    known = sorted(file.name.partition("_")[0] for file in FOLDER.glob("versions/[0-9]*.py"))
    stamped = inspect(connection).has_table("alembic_version")
    stored = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() if stamped else None
    if stored and stored not in known:
        raise StorageError(phrase("storage.newer_format", where=where, stored=stored))
    if stored != known[-1]:
        disable_idle_timeout(connection)
        from alembic import command, config  # Slow to import, and most starts have no need of it.

        settings = config.Config(attributes={"connection": connection, "upgrading": stored is not None})
        settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
        command.upgrade(settings, "head")
