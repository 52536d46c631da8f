"""The limits of size, count, rate and time. docs/limits.md has the same table for users."""

from dataclasses import dataclass

KIB = 1024
MIB = 1024 * KIB

NESTING = 64
"""Levels of nesting in any value that arrives from outside."""
CONTAINERS = 1_000_000
"""Lists and objects in one frame, or in the JSON of a request from someone who is no author."""
FRAMES_PER_MESSAGE = 1_000
BATCH_BYTES = 64 * KIB
"""Frames are batched up to this size. A larger one is a message by itself."""
UNAUTHENTICATED_BYTES = 32 * KIB
"""The most bytes that are read before authentication: a socket's hello, or a sign-in request."""


@dataclass(frozen=True)
class Limits:
    frame_bytes: int = 16 * MIB
    request_bytes: int = 64 * MIB
    send_queue_bytes: int = 48 * MIB
    frames_per_second: int = 25_000
    message_chars: int = 100_000
    attachment_bytes: int = 20 * MIB
    attachments_per_message: int = 10
    apps_per_tab: int = 32
    commands_per_app: int = 2_000
    state_keys: int = 256
    state_bytes: int = 16 * MIB
    open_requests: int = 512
    open_conversations: int = 64
    new_conversations_per_minute: int = 600
    cpu_seconds_per_minute: float = 30
    visitor_cpu_seconds_per_minute: float = 5
    declared_bytes: int = 64 * MIB
    stored_bytes: int = 256 * MIB
    visitors_stored_bytes: int = 4096 * MIB
    memory_bytes: int = 64 * MIB
    visitors_memory_bytes: int = 192 * MIB
    steps_per_turn: int = 25
    calls_per_step: int = 100
    model_attempts: int = 6
    model_wait_seconds: float = 120
    result_chars: int = 20_000
    hello_seconds: float = 10
    heartbeat_seconds: float = 20
    reach_seconds: float = 10
    run_seconds: float = 60
    longest_run_seconds: float = 3600
    reload_seconds: float = 15
    navigation_seconds: float = 5
    abort_seconds: float = 1
    retry_seconds: float = 0.5
    sweep_seconds: float = 60

    def seconds_for(self, timeout: float | None) -> float:
        """How long a call may take whose tool has this timeout of its own."""
        return min(timeout or self.run_seconds, self.longest_run_seconds)
