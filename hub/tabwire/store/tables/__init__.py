"""The core's tables. A feature has its own. Times are milliseconds since 1970. A change here needs a migration."""

from sqlalchemy import Index, MetaData, text

metadata = MetaData()


def partial_index(name: str, *columns: str, where: str) -> Index:
    """The migration gives PostgreSQL the condition too. Naming that dialect here would import it at every start."""
    return Index(name, *columns, sqlite_where=text(where))
