"""What follows a failed model request: a wait and another attempt, the bot's fallback model, or the error."""

import asyncio
import logging
import math
import random

from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.errors import Invalid, ModelError, RequestRefused
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.models.interface import Model
from tabwire.models.registry import Models

_SECONDS_BEFORE_FALLBACK = 2
"""With a fallback model at hand, nobody is kept waiting longer than this for one more attempt."""
_COUNTDOWN_SECONDS = 5

logger = logging.getLogger(__name__)


class Retries:
    """The failures of one request. Without `models`, there is no fallback.

    An outside agent's run never comes here, since it may have begun to act. Nor can an agent be a fallback.
    """

    def __init__(self, run: Run, bot: Bot, limits: Limits, models: Models | None) -> None:
        self._run = run
        self._bot = bot
        self._limits = limits
        self._models = models
        self._failures = 0

    async def next_model(self, model: Model, error: ModelError) -> Model:
        """The model to ask now, after any wait. Raises `error` if there is none."""
        self._failures += 1
        # The random part keeps the conversations that failed together from coming back together.
        backoff = self._limits.retry_seconds * 2 ** (self._failures - 1) * random.uniform(1, 1.25)
        wait = min(backoff, self._limits.model_wait_seconds) if error.retry_after is None else error.retry_after
        may_retry = error.transient and self._failures < self._limits.model_attempts
        fallback = self._fallback_for(model, error)
        if fallback and not (may_retry and self._failures == 1 and wait <= _SECONDS_BEFORE_FALLBACK):
            logger.warning("Asking %s in place of %s. %s", fallback.name, model.name, error)
            self._show(phrase("progress.fallback"))
            self._failures = 0
            return fallback
        if not may_retry or wait > self._limits.model_wait_seconds:
            raise error
        await self._wait(wait)
        return model

    def _fallback_for(self, model: Model, error: ModelError) -> Model | None:
        """Only the bot's own model has one. What a provider declined to answer is not taken elsewhere."""
        if not (self._models and self._bot.fallback_model) or isinstance(error, RequestRefused):
            return None
        try:
            fallback = self._models.get(self._bot.fallback_model)
        except Invalid as fault:  # Its provider has been deleted.
            logger.warning('The fallback model of the bot "%s" cannot be used. %s', self._bot.name, fault)
            return None
        is_the_bots = model.name == (self._bot.model or self._models.default)
        return fallback if is_the_bots and fallback.name != model.name and not fallback.is_agent else None

    async def _wait(self, seconds: float) -> None:
        shown = seconds >= 1
        async with self._run.stoppable():
            while seconds > 0:
                if shown:
                    self._show(phrase("progress.waiting_to_retry", seconds=math.ceil(seconds)))
                step = seconds % _COUNTDOWN_SECONDS or _COUNTDOWN_SECONDS
                await asyncio.sleep(step)
                seconds -= step
        if shown:
            self._show(phrase("progress.trying_again"))

    def _show(self, text: str) -> None:
        self._run.conversation.subscribers.wait(self._run.id, text)
