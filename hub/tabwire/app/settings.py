"""The hub's settings: from flags, then `TABWIRE_*` variables, then `tabwire.toml` in the working folder."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from tabwire.core.admission.budgets import Budget, TenantBudget, VisitorBudget
from tabwire.core.admission.prices import Price
from tabwire.core.auth.sign_in import JwtSettings
from tabwire.core.definitions.durations import Duration
from tabwire.core.definitions.origins import Origin, is_loopback, origin_of
from tabwire.errors import Invalid
from tabwire.limits import Limits
from tabwire.messages import phrase


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TABWIRE_", env_nested_delimiter="__", env_ignore_empty=True, toml_file="tabwire.toml"
    )

    host: str = "127.0.0.1"
    port: int = Field(8765, ge=0, le=65535)
    public_url: str | None = None
    allow_origin: Annotated[list[Origin], NoDecode] = []
    data: Path = Field(default_factory=lambda: platformdirs.user_data_path("tabwire", appauthor=False))
    model: str | None = None
    retention: Duration = "24h"
    activity_retention: Duration | Literal["forever"] | None = None
    """How long audit and usage rows are kept. By default 90 days, or for ever on a hub that 0.1.0 made."""
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    secret_key: SecretStr | None = None
    """Encrypts stored secrets. By default, a file in the data folder. Several nodes must be given the same one."""
    jwt: JwtSettings | None = None
    allow_visitors: Annotated[list[Origin], NoDecode] = []
    """On a hub with sign-in, the origins that take anonymous visitors too."""
    support_roles: Annotated[list[str], NoDecode] = []
    """Signed-in users with one of these may read their tenant's chats. Each reading is recorded."""
    visitors: VisitorBudget = VisitorBudget()
    users: Budget = Budget()
    tenants: dict[str, TenantBudget] = {}
    """By the tenant's id. `*` stands for each tenant."""
    prices: dict[str, Price] = {}
    """By the model's name, in place of any list price."""
    functions: Annotated[list[str], NoDecode] = []
    """Python functions to offer as tools, each `module:function`."""
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "warning"
    limits: Limits = Limits()

    @classmethod
    def of(cls, **flags: Any) -> Self:
        """Flags that were not given are None or empty."""
        try:
            return cls(**{name: value for name, value in flags.items() if value not in (None, ())})
        except tomllib.TOMLDecodeError as error:
            raise Invalid(phrase("settings.not_toml", error=error)) from None
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(map(str, first["loc"]))
            if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                raise Invalid(phrase("settings.unknown", name=name)) from None
            where = f"The setting {name}: " if name else ""
            raise Invalid(
                phrase("input.bad_setting", where=where, problem=first["msg"].removeprefix("Value error, "))
            ) from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)

    @field_validator("allow_origin", "allow_visitors", "support_roles", "functions", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("data")
    @classmethod
    def _absolute(cls, value: Path) -> Path:
        return value.expanduser().absolute()

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.public_url:
            origin_of(self.public_url)
        elif not is_loopback(self.host):
            raise ValueError(f"To listen on {self.host}, say where people will reach the hub with --public-url")
        if self.redis_url and not (self.database_url and self.secret_key):
            raise ValueError("Several nodes also need TABWIRE_DATABASE_URL, and the same TABWIRE_SECRET_KEY on each")
        return self

    @property
    def database(self) -> Path | str:
        return self.database_url.get_secret_value() if self.database_url else self.data / "tabwire.db"

    def address(self, port: int) -> str:
        """The URL of a port on the interface that the hub listens on."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    @property
    def url(self) -> str:
        return self.public_url.rstrip("/") if self.public_url else self.address(self.port)
