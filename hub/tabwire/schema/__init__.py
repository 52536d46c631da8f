"""JSON Schema: checking a declared one, validating against it, and the simpler form that models are shown."""

from tabwire.schema.compiled import Schema, compile_schema
from tabwire.schema.names import portable_name, title_of

__all__ = ["Schema", "compile_schema", "portable_name", "title_of"]
