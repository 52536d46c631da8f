"""What stops a bot's states from being published."""

from collections.abc import Iterator

from tabwire.core.definitions.base import Definition, Fault, Lookup
from tabwire.core.definitions.bot import Bot, StateOn
from tabwire.errors import TabwireError
from tabwire.features.objects.spec import ObjectType
from tabwire.templates import variables_in


def faults(definition: Definition, lookup: Lookup) -> Iterator[Fault]:
    if isinstance(definition, Bot):
        yield from _binding_faults(definition)
        if definition.state_on:
            for field, message in _state_faults(definition, definition.state_on, lookup):
                yield Fault(path=["state_on", field], message=message)


def _binding_faults(bot: Bot) -> Iterator[Fault]:
    from_apps = {variable.name for variable in bot.variables if variable.app}
    for at, binding in enumerate(bot.bindings):
        for name in sorted(binding.sets.keys() & from_apps):
            yield Fault(path=["bindings", at, "sets", name], message=f'"{name}" follows an app, so it cannot be set.')
        for template, path in binding.templates(("bindings", at)):
            try:
                variables_in(template)
            except TabwireError as error:
                yield Fault(path=list(path), message=str(error))


def _state_faults(bot: Bot, on: StateOn, lookup: Lookup) -> Iterator[tuple[str, str]]:
    if not bot.states:
        yield "type", "The bot has no states to keep. Add some."
    if any(each.name == on.variable and (each.type != "string" or each.app) for each in bot.variables):
        yield "variable", f'"{on.variable}" must be one of the bot\'s text variables, and not one that follows an app.'
    type = lookup("object_type", on.type)
    if not isinstance(type, ObjectType) or (property := type.property(on.property)) is None:
        return
    if property.type != "string" or property.name == type.key:
        yield "property", f'"{on.property}" must be a property of {on.type} that holds a string, and not its key.'
    elif property.choices and (unfit := [state for state in bot.states[1:] if state not in property.choices]):
        yield "property", f"The choices of {on.property} lack these states: {', '.join(unfit)}."
