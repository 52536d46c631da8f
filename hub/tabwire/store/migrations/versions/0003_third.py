"""The storage format of attachments, feedback and the rest. Each change is a function of its own."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
