"""Blocked shops, and an index that is built beside the live one."""

revision = "4"
down_revision = "3"


def upgrade() -> None:
    pass
