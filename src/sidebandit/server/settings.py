"""What a server is started with."""

from dataclasses import dataclass, field

TOKEN_VARIABLE = "SIDEBANDIT_TOKEN"
MOST_BODY_BYTES = 4_000_000
MOST_UPLOAD_BYTES = 50_000_000


@dataclass(frozen=True)
class Settings:
    database: str = field(repr=False)  # an SQLite file's path, or a PostgreSQL URL
    token: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()  # by which clients may call it, beside this machine's own addresses
