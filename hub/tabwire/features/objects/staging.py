"""A function's object edits, which wait in its run's journal until it ends.

stage:<root>                   a stage holds the edits of every call below this path, and has the types' versions
staged:<root> <path>           {"edits": [...]} from an action, {"seen": {...}} from a read,
                               {"effect": true} from a call that acts outside the hub,
                               or {"drop": true} for a function that failed inside another
holding:<root>                 the stage may hold objects

A call whose edits are staged ends as `not_applied`, and becomes `ok` when the stage is applied.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from weakref import WeakKeyDictionary

from tabwire.core.conversations import calls
from tabwire.core.runs.run import Run
from tabwire.errors import NotFound, TooLarge
from tabwire.features.objects.access import require_use
from tabwire.features.objects.datatypes import Type
from tabwire.features.objects.holds import Holder, ObjectId
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.store import ChangedMeanwhile, Edit, Objects, key_of
from tabwire.features.objects.versions import Versions
from tabwire.messages import phrase
from tabwire.protocol.shapes import Call
from tabwire.values import Json, JsonObject, digest

MOST_EDITS = 10_000
_ABSENT = digest(None)

_stages: WeakKeyDictionary[Run, dict[str, "_Staged"]] = WeakKeyDictionary()


class _Staged:
    """The state of one stage, rebuilt from its journal entries."""

    def __init__(self, journal: JsonObject, prefix: str) -> None:
        self.edits: dict[tuple[str, str], Edit] = {}
        self.overlays: defaultdict[str, dict[str, JsonObject | None]] = defaultdict(dict)
        self.seen: dict[str, str] = {}
        self.callers: list[str] = []
        """The paths of the calls whose edits these are, in order."""
        self.tools: list[str] = []
        """The tool of each of those calls, filled in lazily."""
        self.last_effect = ""
        self.has_follow_ups = False
        self.required: dict[str, str] = {}
        """The digests of the objects that the actions' requirements were checked on."""
        self.held: set[ObjectId] = set()
        """What this process knows to be held. After a restart the holds are taken again."""
        entries = {key.removeprefix(prefix): entry for key, entry in journal.items() if key.startswith(prefix)}
        dropped = tuple(f"{path}/" for path, entry in entries.items() if "drop" in entry)
        for path, entry in entries.items():
            if not path.startswith(dropped):
                self.add(path, entry)

    def add(self, path: str, entry: JsonObject) -> None:
        if "edits" in entry and "follows" not in entry:
            self.callers.append(path)
        if "effect" in entry:
            self.last_effect = path
        self.has_follow_ups |= "follows" in entry
        self.required |= entry.get("required", {})
        self.seen |= entry.get("seen", {})
        for edit in entry.get("edits", ()):
            first = self.edits.get((edit["type"], edit["key"]), edit)
            self.edits[edit["type"], edit["key"]] = edit | {"before": first["before"]}
            self.overlays[edit["type"]][edit["key"]] = edit["after"]


class ObjectTransaction:
    """Reads and edits objects for the call at one path in a run.

    Inside a function, edits are staged and reads see them. They are all applied when the outermost function ends, or
    not at all. Outside a function `root` is None and nothing is staged.
    """

    def __init__(self, objects: Objects, run: Run, path: str) -> None:
        self.objects = objects
        self.person = run.person
        self.tenant = run.person.tenant
        self._run = run
        self._path = path
        self.loaded: dict[str, str] = {}
        """The digest of each object that `load` has given, by `<type>/<key>`."""
        steps = path.split("/")
        above = ("/".join(steps[:count]) for count in range(1, len(steps) + 1))
        self.root = next((each for each in above if f"stage:{each}" in run.journal), None)
        begun = run.journal.get(f"stage:{self.root}")
        self.versions: Versions = begun if isinstance(begun, dict) else objects.versions
        """Those that the function began under. Its templates know no others."""

    def begin(self) -> None:
        """Begin a transaction at this path, unless one is already open above it."""
        if self.root is None:
            self.root = self._path
            self._run.record(f"stage:{self._path}", self.versions)

    @property
    def edits(self) -> list[Edit]:
        """One for each object that has changed."""
        return [edit for edit in self._staged.edits.values() if edit["before"] != edit["after"]]

    @property
    def tools(self) -> set[str]:
        """The tools whose edits are staged."""
        staged, known = self._staged, self._run.conversation.state.calls
        for path in staged.callers[len(staged.tools) :]:
            staged.tools.append(known[self._run.id_at(path)].tool)
        return set(staged.tools)

    @property
    def calls(self) -> list[Call]:
        """The calls whose edits are staged."""
        return [self._run.conversation.state.calls[self._run.id_at(path)] for path in self._staged.callers]

    @property
    def only_edits(self) -> bool:
        """Whether the function has neither acted outside the hub nor moved its bot to another state."""
        return not self._staged.last_effect and not self._staged.has_follow_ups

    @property
    def rested_on(self) -> dict[str, str]:
        """The digest of each object that the function or its actions' requirements read."""
        return self._staged.required | self._staged.seen

    def overlay(self, type: ObjectType) -> dict[str, JsonObject | None]:
        return self._staged.overlays[type.name]

    async def get(self, type: ObjectType, key: str) -> JsonObject | None:
        await self.objects.require_same_shape(type.name, self.versions)
        overlay = self.overlay(type)
        return overlay[key] if key in overlay else await self.objects.get(self.tenant, type, key)

    async def load(self, type: Type, value: Json, *, trusted: bool = False) -> Json:
        """The value with its objects in place of their keys. Unless `trusted`, the person must be allowed them."""
        if value is None or not type.object_types():
            return value
        if type.items:
            return [await self.load(type.items, each, trusted=trusted) for each in value]
        if not type.of:
            return {each.name: await self.load(each, value[each.name], trusted=trusted) for each in type.fields}
        kind = self.objects.type(type.of)
        if not trusted:
            require_use(self._run.person, kind)
        key = key_of(kind, value)
        if (found := await self.get(kind, key)) is None:
            raise NotFound(phrase("objects.not_found", type=kind.name, property=kind.key, key=key))
        self.loaded[f"{kind.name}/{key}"] = digest(found)
        if not trusted:
            self.note_read(kind, [found])
        return found

    def note_read(self, type: ObjectType, found: Iterable[JsonObject]) -> None:
        """Record what was read, for optimistic locking: a later edit fails if the object has changed since."""
        if self.root is not None:
            self._note({f"{type.name}/{key_of(type, each)}": digest(each) for each in found})

    def note_absent(self, type: ObjectType, key: str) -> None:
        if self.root is not None:
            self._note({f"{type.name}/{key}": _ABSENT})

    def _note(self, seen: dict[str, str]) -> None:
        if first := {key: mark for key, mark in seen.items() if key not in self._staged.seen}:
            self._record(f"{self._path}/read{len(self._staged.seen)}", {"seen": first})

    def stage(self, edits: list[Edit], required: dict[str, str]) -> None:
        staged = self._staged
        if len(staged.edits) + len(edits) > MOST_EDITS:
            raise TooLarge(phrase("objects.too_many_edits", most=MOST_EDITS))
        for edit in edits:
            seen = staged.seen.get(f"{edit['type']}/{edit['key']}")
            if seen and (edit["type"], edit["key"]) not in staged.edits and seen != digest(edit["before"]):
                raise ChangedMeanwhile(edit["type"], edit["key"])
        self._record(self._path, {"edits": edits, "required": required})

    def stage_follow_up(self, edit: Edit) -> None:
        """Stage an edit that the call causes indirectly, such as a change of the bot's state."""
        self._record(f"{self._path}/follows", {"edits": [edit], "follows": True})

    def stage_caller(self) -> bool:
        """Call this when a nested function ends. If it only staged edits, its own call is marked as staged too."""
        staged, below = self._staged, f"{self._path}/"
        if staged.callers[-1:] == [self._path]:
            return True
        if not staged.callers or not staged.callers[-1].startswith(below) or staged.last_effect.startswith(below):
            return False
        self._record(self._path, {"edits": []})
        return True

    async def hold(self, changed: Collection[str], created: Collection[str]) -> None:
        """Lock objects before a side effect outside the hub, so that the commit cannot fail after it.

        This locks the objects that were edited, and those that were read and may still be edited. The remaining blocks
        may change or delete objects of the types in `changed`, and create objects of the types in `created`.
        """
        staged = self._staged
        edits = [edit for id, edit in staged.edits.items() if id not in staged.held]
        read: dict[ObjectId, str] = {}
        for name, mark in staged.seen.items() if changed or created else ():
            type, _, key = name.partition("/")
            known = (type, key) in staged.edits or (type, key) in staged.held
            if not known and type in (created if mark == _ABSENT else changed):
                read[type, key] = mark
        if edits or read:
            if not self._holding:
                self._run.record(f"holding:{self.root}", True)
            await self._run.conversation.stored()
            await self.objects.hold(self.tenant, self._holder, edits, read, self.versions)
            staged.held |= {(edit["type"], edit["key"]) for edit in edits} | read.keys()

    def note_effect(self) -> None:
        self._record(self._path, {"effect": True})

    async def release(self) -> None:
        if self._holding:
            await self.objects.release(self._holder)

    async def roll_back(self) -> None:
        """Discard the edits that were staged below this path. An outside write there cannot be discarded."""
        if self._holding and self._may_have_written():
            await self.objects.leave_unsettled(self._holder)
        self._record(self._path, {"drop": True})
        del _stages[self._run][self.root or ""]

    def _may_have_written(self) -> bool:
        run, prefix = self._run, f"staged:{self.root} "
        below = (
            key for key, entry in run.journal.items() if key.startswith(f"{prefix}{self._path}/") and "effect" in entry
        )
        made = (run.conversation.state.calls[run.id_at(key.removeprefix(prefix))] for key in below)
        return any(call.status in ("ok", "unknown", "running") for call in made)

    async def commit(self) -> None:
        """Apply the stage. On a replay this does nothing."""
        run = self._run
        if edits := self.edits:
            await self.objects.when_free(lambda: self.apply(edits))
        else:
            await self.release()
        if callers := self._staged.callers:
            await run.conversation.stored()
            for id in map(run.id_at, callers):
                if (call := run.conversation.state.calls[id]).status == "not_applied":
                    calls.applied(run.conversation, call)

    async def was_applied(self) -> bool:
        return await self.objects.was_applied(self._run.id_at(self._path))

    async def apply(self, edits: list[Edit]) -> None:
        await self._run.conversation.stored()
        once = self._run.id_at(self._path), self._run.conversation.id
        await self.objects.apply(self.tenant, edits, once, versions=self.versions)

    @property
    def _holding(self) -> bool:
        return f"holding:{self.root}" in self._run.journal

    @property
    def _holder(self) -> Holder:
        run, root = self._run, self.root or ""
        return Holder(run.id_at(root), run.id_at(root.rpartition("/")[0]), run.conversation.id)

    @property
    def _staged(self) -> _Staged:
        stages, root = _stages.setdefault(self._run, {}), self.root or ""
        if root not in stages:
            stages[root] = _Staged(self._run.journal if root else {}, f"staged:{root} ")
        return stages[root]

    def _record(self, path: str, entry: JsonObject) -> None:
        self._staged.add(path, entry)
        self._run.record(f"staged:{self.root} {path}", entry)
