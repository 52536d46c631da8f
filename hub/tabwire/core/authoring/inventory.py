"""What definitions can refer to besides each other: secrets, model providers, allowed origins and tools."""

import re
from collections.abc import Iterator

from tabwire.core.auth.origins import Origins
from tabwire.core.definitions.base import Advice, Fault, Tolerated
from tabwire.core.definitions.graph import hint
from tabwire.core.definitions.references import FieldPath, Reference, Target
from tabwire.core.tools.tool import Toolsets
from tabwire.errors import TabwireError
from tabwire.models.registry import Models
from tabwire.store.secrets import Secrets


class HubInventory:
    def __init__(self, secrets: Secrets, models: Models, origins: Origins, toolsets: Toolsets) -> None:
        self._secrets = secrets
        self._models = models
        self._origins = origins
        self._toolsets = toolsets

    async def refresh(self) -> None:
        await self._secrets.names()

    def tool_references(self, ref: str, path: FieldPath) -> Iterator[Reference]:
        toolset, (kind, _, rest) = self._toolsets.of(ref), ref.partition(":")
        if toolset is None or not (match := re.fullmatch(toolset.ref_form, rest)):
            yield Reference(Target("tool", ref), path)
            return
        names: list[str] = []
        for group, name in match.groupdict().items():
            if name:
                names += group, name
                start = len(kind) + 1 + match.start(group)
                yield Reference(Target(*names), path, start, draft_will_do=toolset.finds_drafts)

    def fault(self, reference: Reference) -> Fault | None:
        (kind, name, _, member), path = reference.target, list(reference.path)
        match kind:
            case "secret" if name not in self._secrets.known:
                return Tolerated(path=path, message=f'There is no secret "{name}". An admin can add it under Settings.')
            case "provider":
                return self._model_fault(name, member, path)
            case "origin" if not self._origins.allows(name):
                return Advice(path=path, message=f"Pages at {name} cannot connect until an admin allows that site.")
            case "tool":
                return Tolerated(path=path, message=f'There is no tool "{name}". {self._tool_hint(name)}')
            case "command" if not self._has(kind, name):
                # Only advice: a command is known only once its page has been open, which may be after publishing.
                unseen = f'No page has declared the command "{name}" yet. Check its name, or open its app.'
                return Advice(path=path, message=unseen)
            case "python" if not self._has(kind, name):
                return Tolerated(path=path, message=f'No Python function "{name}" is registered with this hub.')
        return None  # A role is whatever a sign-in says it is.

    def _has(self, kind: str, name: str) -> bool:
        toolset = self._toolsets.of(kind)
        return toolset is not None and toolset.has(name)

    def _tool_hint(self, ref: str) -> str:
        if self._toolsets.of(ref):
            return "Check its spelling, or choose it again."
        return f"Its kind is unknown. {hint(ref.partition(':')[0], [each.kind for each in self._toolsets.all])}"

    def _model_fault(self, provider: str, model: str, path: list[str | int]) -> Fault | None:
        try:
            if self._models.get(model).is_agent and path == ["fallback_model"]:
                return Fault(path=path, message="An outside agent cannot be a fallback. Choose a model.")
        except TabwireError as error:
            if re.fullmatch(r"[\w.-]+:\S+", model) and getattr(str(error), "key", "") == "provider.bad_model_name":
                missing = f'There is no model provider "{provider}". An admin can add it under Settings.'
                return Tolerated(path=path, message=missing)
            return Fault(path=path, message=str(error))
        if self._models.lacks_settings(provider):
            unset = f'The model provider "{provider}" has no key or no address. An admin can set it up under Settings.'
            return Tolerated(path=path, message=unset)
        return None
