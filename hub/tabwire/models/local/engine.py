"""Generate text with mistralrs, within the limits of its prefix cache. Runs in the child process.

On a CPU, mistralrs 0.9 keeps the attention cache of every request that finishes, 200 MB or more each, and never evicts
one. So only the reading of a prompt's stable start is allowed to finish. Every answer is followed by forced filler and
abandoned there, which leaves nothing behind.
"""

import math
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from mistralrs import ChatCompletionRequest, Runner, Which

from tabwire.errors import ContextOverflow
from tabwire.messages import phrase
from tabwire.models.local import weights
from tabwire.models.local.template import ChatTemplate
from tabwire.values import JsonObject

MAX_TOKENS = 8192
KEPT_TOKENS = 6144
"""About 1.2 GB with the default model."""

_CACHE_STEP = 512
_FILLER = "\a"
_SLACK = 64


class CacheFull(Exception):
    """Only a new process has room to keep another prompt."""


class Engine:
    def __init__(self, folder: Path) -> None:
        self._template = ChatTemplate(folder)
        saved = sorted(file.name for file in folder.glob("*.uqff"))
        which: Any = Which.Plain(model_id=str(folder), from_uqff=saved or None)
        self._runner: Any = Runner(
            which,
            in_situ_quant=None if saved else weights.quantisation(folder),
            token_source="none",
            # Only the chat endpoint streams, and we must know the prompt's text. So it is handed finished prompts.
            jinja_explicit=str(Path(__file__).with_name("verbatim.jinja")),
            no_paged_attn=True,
        )
        self._limit = min(self._runner.max_sequence_length() or MAX_TOKENS, MAX_TOKENS) - _SLACK
        self._kept: dict[str, int] = {}

    def generate(self, job: JsonObject) -> Iterator[JsonObject]:
        """Yield each token with its probability and its rivals', then how the text ended."""
        prompt = self._template.render([*job["stable"], *job["messages"]]) + job["opening"]
        length = self._count(prompt)
        room = min(job["max_tokens"], self._limit - length)
        if room < min(job["max_tokens"], _SLACK):
            raise ContextOverflow(phrase("embedded.too_many_tokens", length=length, most=self._limit))
        self._keep(job["stable"])
        written = 0
        for written, chunk in enumerate(self._answer(prompt, job["grammars"], room) if room else (), 1):
            choice = chunk.choices[0]
            text, filler, _ = (choice.delta.content or "").partition(_FILLER)
            if text:
                odds = choice.logprobs
                yield {
                    "text": text,
                    "chance": math.exp(odds.logprob),
                    "rivals": {top.bytes or "": math.exp(top.logprob) for top in odds.top_logprobs},
                    "after": length,
                }
            if filler or written == room or choice.finish_reason:
                yield {"cut": not filler and choice.finish_reason != "stop"}
                return
        yield {"cut": written > 0}

    def _keep(self, stable: list[dict[str, str]]) -> None:
        variants = [self._template.render([*stable, {"role": "user", "content": text}]) for text in "ab"]
        start = os.path.commonprefix(variants)  # noqa: RUF071
        if start in self._kept:
            return
        cost = math.ceil(self._count(start) / _CACHE_STEP) * _CACHE_STEP
        if len(self._kept) > 1 and sum(self._kept.values()) + cost > KEPT_TOKENS:
            raise CacheFull
        list(self._send(start, 1, None))
        self._kept[start] = cost

    def _answer(self, prompt: str, grammars: list[str], room: int) -> Iterator[Any]:
        ends = " | ".join(f"<[{token}]>" for token in self._template.end_tokens)
        frame = f"start: answer ({ends}) /\\x07{{{_SLACK}}}/\n"
        for grammar in grammars:
            try:
                chunks = self._send(prompt, room + _SLACK, frame + grammar)
                return chain([next(chunks)], chunks)
            except ValueError:  # The grammar uses something that the engine cannot compile.
                if grammar is grammars[-1]:
                    raise
        return iter(())

    def _count(self, text: str) -> int:
        return len(self._runner.tokenize_text(text, False, None))

    def _send(self, prompt: str, max_tokens: int, grammar: str | None) -> Iterator[Any]:
        request = ChatCompletionRequest(
            messages=[{"role": "user", "content": prompt}],
            model="default",
            stream=True,
            max_tokens=max_tokens,
            ignore_eos=True,
            # Greedy, but at temperature 1, so that the probabilities are the model's own.
            top_k=1,
            temperature=1.0,
            logprobs=True,
            top_logprobs=10,
            grammar=grammar,
            grammar_type="lark" if grammar else None,
        )
        chunks: Iterator[Any] = iter(self._runner.send_chat_completion_request(request))
        return chunks
