"""An engine whose tokens are scripted, so that each of a small model's mistakes can be staged."""

import json
import re

from tabwire.models.interface import BlockDone, ModelRequest
from tabwire.models.local.answer import Answer
from tabwire.models.local.draft import Token


def user(text, **more):
    return {"role": "user", "text": text, **more}


def said(text):
    return {"role": "assistant", "blocks": [{"type": "text", "text": text}], "prefix": ""}


class Scripted:
    """Writes these texts in turn. A token is certain unless its chance follows it: `red<0.4>`."""

    def __init__(self, tools, *texts, rivals=None):
        self.rivals = rivals or {}
        self.tools, self.texts, self.prompts, self.grammars = tools, list(texts), [], []

    async def begin(self, start):
        self.start = start

    async def write(self, prompt, grammar, most_tokens, draft):
        self.prompts.append(prompt)
        self.grammars.append(grammar)
        script = self.texts.pop(0)
        draft.is_cut = script.endswith("…")
        for text, chance in re.findall(r"( ?\w+|.|\n)(?:<([\d.]+)>)?", script.removesuffix("…")):
            draft.tokens.append(Token(text, float(chance or 1), {text: float(chance or 1)} | self.rivals))
            draft.text += text
            yield text

    async def answer(self, *messages, system="", **options):
        """The reply's text, or else its calls as pairs of a name and arguments."""
        request = ModelRequest(system, messages, self.tools, **{"has_rows": True} | options)
        events = [event async for event in Answer(request, self).events()]
        self.reason = events[-1].reason
        blocks = [event.block for event in events if isinstance(event, BlockDone)]
        calls = [(each["name"], json.loads(each["arguments"])) for each in blocks if each["type"] == "call"]
        return calls or "".join(each["text"] for each in blocks)

    @property
    def read(self):
        """What its first prompt holds after the worked examples."""
        return "\n".join(self.prompts[0].texts).partition("Now another app")[2]
