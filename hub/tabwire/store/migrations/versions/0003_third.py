"""Adds attachments, feedback, takeovers, runs, costs, and whose data a row is. Each change is a function of its own."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _keep_case_logs()
    _index_runs()
    _add_costs()
    _let_staff_take_over()
    _mark_origins_allowed_for_bots()
    _add_attachments()
    _add_feedback()
    _say_whose_data_it_is()


def _mark_origins_allowed_for_bots() -> None:
    op.add_column("origins", sa.Column("for_bots", sa.Boolean(), nullable=False, server_default=sa.false()))


def _add_feedback() -> None:
    op.add_column("audit", sa.Column("alias", sa.Text()))
    op.add_column("audit", sa.Column("undone", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "ratings",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("at", sa.BigInteger(), nullable=False, index=True),
        sa.Column("user", sa.Text(), nullable=False, index=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("bot", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer()),
        sa.Column("rating", sa.Text()),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("shared", sa.JSON()),
    )
    op.create_index("ratings_of_bot", "ratings", ["bot", "at"])


def _add_costs() -> None:
    op.add_column("usage", sa.Column("tenant", sa.Text(), nullable=False, server_default=""))
    op.add_column("usage", sa.Column("name", sa.Text(), nullable=False, server_default=""))
    op.add_column("usage", sa.Column("cache_read_tokens", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("usage", sa.Column("cache_write_tokens", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("usage", sa.Column("cost", sa.BigInteger()))
    op.add_column("usage", sa.Column("held_cost", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_index("usage_of_tenant", "usage", ["tenant", "at"])


def _say_whose_data_it_is() -> None:
    op.add_column("conversations", sa.Column("tenant", sa.Text(), nullable=False, server_default=""))
    op.add_column("audit", sa.Column("user", sa.Text()))
    op.add_column("audit", sa.Column("decider", sa.Text()))
    op.add_column("case_logs", sa.Column("staff", sa.Text()))
    op.create_table(
        "participants",
        sa.Column("conversation", sa.Text(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("user", sa.Text(), primary_key=True),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("names", sa.JSON(), nullable=False),
    )
    op.create_table(
        "erased_keys",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("expires_at", sa.BigInteger(), nullable=False, index=True),
    )
    texts = ("conversation", "bot", "tenant", "user", "name", "reader", "reader_name")
    op.create_table(
        "readings",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("at", sa.BigInteger(), nullable=False, index=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
    )

    # A user's tenant is stored with each run that they have started.
    connection, tenants = op.get_bind(), dict[str, str]()
    chats = sa.table("conversations", sa.column("id"), sa.column("user"), sa.column("tenant"))
    log = sa.table("log", sa.column("conversation"), sa.column("seq"), sa.column("notes", sa.JSON))
    signed_in = connection.execute(sa.select(chats.c.id, chats.c.user).where(chats.c.user.startswith("user:"))).all()
    for id, user in signed_in:
        if user not in tenants:
            commits = connection.scalars(sa.select(log.c.notes).where(log.c.conversation == id)).all()
            people = (note[4] for notes in commits for note in notes if note[0] == "run")
            if own := next((person for person in people if person["user"] == user), None):
                tenants[user] = own["tenant"]
    if found := [{"chat": id, "of": tenants[user]} for id, user in signed_in if tenants.get(user)]:
        connection.execute(
            chats.update().where(chats.c.id == sa.bindparam("chat")).values(tenant=sa.bindparam("of")), found
        )


def _add_attachments() -> None:
    op.create_table(
        "attachment_parts",
        sa.Column("conversation", sa.Text, sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("file", sa.Text, primary_key=True),
        sa.Column("copy", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )


def _let_staff_take_over() -> None:
    op.create_table(
        "takeovers",
        sa.Column("conversation", sa.Text(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text()),
        sa.Column("name", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False, index=True),
        sa.Column("reason", sa.JSON()),
        sa.Column("staff", sa.Text()),
        sa.Column("waiting_since", sa.BigInteger()),
        sa.Column("due_at", sa.BigInteger()),
    )
    op.add_column("channel_threads", sa.Column("heard_at", sa.BigInteger()))


def _index_runs() -> None:
    op.create_table(
        "flow_runs",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("conversation", sa.Text(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("first_seq", sa.Integer(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("flow", sa.Text(), nullable=False),
        sa.Column("draft", sa.Boolean(), nullable=False),
        sa.Column("test", sa.Boolean(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("ended_at", sa.BigInteger()),
    )
    op.create_index("flow_runs_by_conversation", "flow_runs", ["conversation"])
    op.create_index("flow_runs_by_time", "flow_runs", ["started_at", "id", "tenant", "test", "flow", "requested_by"])
    op.create_index("flow_runs_by_flow", "flow_runs", ["flow", "started_at", "id"])
    op.create_index("flow_runs_by_status", "flow_runs", ["status", "started_at", "id"])


def _keep_case_logs() -> None:
    op.create_table(
        "case_logs",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False, index=True),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("line", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["type", "tenant", "key"],
            ["objects.type", "objects.tenant", "objects.key"],
            ondelete="CASCADE",
            onupdate="CASCADE",
        ),
    )
    op.create_index("case_logs_by_object", "case_logs", ["type", "tenant", "key", "at", "position"])
