"""The `tabwire` command. Each module beside this one holds the subcommands named in `_MODULES`."""

import gc
import importlib

import click

from tabwire.errors import TabwireError

_MODULES = {
    "demo": "serving",
    "serve": "serving",
    "check": "checking",
    "link": "tokens",
    "token": "tokens",
    "export": "files",
    "import": "files",
    "objects": "objects",
    "test": "testing",
    "run": "invoking",
    "mcp": "bridge",
    "user": "users",
    "backup": "storage",
    "restore": "storage",
}


class _Commands(click.Group):
    """Imports only the subcommand that is asked for, and reports our errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        gc.disable()  # Importing makes many objects and no garbage.
        try:
            members = vars(importlib.import_module(f"{__name__}.{_MODULES[cmd_name]}")).values()
        finally:
            gc.freeze()
            gc.enable()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:  # click suggests only commands that it has loaded.
            raise click.NoSuchCommand(args[0], possibilities=_MODULES, ctx=ctx) from None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except TabwireError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="tabwire")
def main() -> None:
    """Let a chatbot act inside the web apps that you have open."""
