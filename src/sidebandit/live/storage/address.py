"""Where a database is: a file's path, a URL or libpq's key=value pairs. A password never leaves this file in words."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qsl, quote, unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from sidebandit.errors import InputError

if TYPE_CHECKING:
    from sidebandit.files.documents import PathLike

_FORM = "Give a file's path, or postgresql://user:password@host:port/database, with any @ in the password as %40."
_HOST = r"(?:\[[^\]@]+\]|[^\[\]:/?@,]*)(?::\d*)?"
_URL = re.compile(
    r"(?:postgres|postgresql|postgresql\+psycopg)://(?:(?P<user>[^:/@]*)(?::(?P<password>[^@]*))?@)??"
    rf"(?P<hosts>{_HOST}(?:,{_HOST})*)(?:/(?P<dbname>[^?@]*))?(?:\?(?P<query>\w+=.*)?)?"
)
_QUOTED = r"'(?:\\.|[^\\'])*'"
_OUR_OPTION = re.compile(r"(?<!\S)prepare_threshold\s*=\s*'?([^\s']*)'?")  # psycopg's, which libpq does not know
_PLACE = r"(?:host|hostaddr|port|dbname|service)\s*="
_SECRET = r"(?:password|passwd|pwd|secret|scram_\w+_key)\s*="
# An unquoted secret runs up to the next well-known key, since it may hold a space or an & by mistake.
_SECRET_VALUE = re.compile(rf"(?is)({_SECRET}\s*)(?:{_QUOTED}(?=\s|$)|(?!').*?(?=[&\s](?:{_PLACE}|user=)|$)|.*)")
_BEFORE_PASSWORD = r"^((?:--[\w-]+=)?+(?:[^/@]*:/+)?+[^:/]*:)"


class Address(NamedTuple):
    url: URL
    path: Path | None  # of an SQLite file
    label: str  # safe to print

    def scrubbed(self, message: str) -> str:
        options = self.url.normalized_query
        for secret in (each for name in options if re.search(_SECRET, f"{name}=") for each in options[name]):
            message = message.replace(secret, "***")
        return message


def without_secrets(argument: str) -> str:
    """A command line's argument, with *** for any password in it, even if it is a malformed address.

    >>> without_secrets("postgresql://shop:word@localhost/shop"), without_secrets("password='a b' dbname=shop")
    ('postgresql://shop:***@localhost/shop', 'password=*** dbname=shop')
    """
    argument = _SECRET_VALUE.sub(r"\1***", argument)
    if "@" in argument:
        return re.sub(rf"(?s){_BEFORE_PASSWORD}(?!\\).*@", r"\1***@", argument)
    return re.sub(r"(?s)(://[^:/?\[]*:)(?!\d*(?:[,/?]|$)).*", r"\1***", argument)  # the host was left out


def parse_address(database: PathLike) -> Address:
    if not isinstance(database, str | os.PathLike):
        raise InputError(f"The database is given as {type(database).__name__}. {_FORM}")
    text = os.fspath(database)
    if _is_path(text):
        return _file(text)
    try:
        if re.match(r"sqlite(\+\w+)?://", text):
            return _file(make_url(text).database or "")
        if b"\0" in unquote(text).encode():
            raise ValueError
        return _server(_server_options(text))
    except InputError:
        raise
    except (ArgumentError, ValueError):  # their messages may quote the password
        raise InputError(f"The database's URL is not understood. {_FORM}") from None


def _is_path(text: str) -> bool:
    if "://" in text or re.match(r"postgres[\w+]*:", text):
        return False
    if os.path.isfile(text) or os.path.isdir(os.path.dirname(text)):  # noqa: PTH112, PTH113, PTH120 - they never raise
        return True
    return without_secrets(text) == text and not re.match(rf"(?s)\s*(?:\w+\s*=.*\s)?{_PLACE}", text)


def _server_options(text: str) -> dict[str, str]:
    url = _URL.fullmatch(text)
    if url:
        return _url_options(url)
    if re.match(r"[\w+]+://", text):  # libpq would take the end of a password with an @ for the host
        raise ValueError
    threshold = _OUR_OPTION.search(text)
    ours = {"prepare_threshold": threshold[1]} if threshold else {}
    return _parse_with_libpq(_OUR_OPTION.sub("", text), {}) | ours


def _url_options(url: re.Match[str]) -> dict[str, str]:
    """Unlike libpq, this takes a password with a bare / or ?, and SQLAlchemy's ?host=a:1&host=b:2."""
    query = parse_qsl(url["query"] or "")
    given = {name: unquote(url[name]) for name in ("user", "password", "dbname") if url[name]} | dict(query)
    hosts = [value for name, value in query if name == "host"]
    places = url["hosts"]
    if any(re.fullmatch(r"(\[.*\]|[^:]*):\d+", each) for host in hosts for each in host.split(",")):
        places = quote(",".join(hosts), safe=":,[]")
        del given["host"]
    elif hosts:
        given["host"] = ",".join(hosts)
    ours = {"prepare_threshold": given.pop("prepare_threshold")} if "prepare_threshold" in given else {}
    return _parse_with_libpq(f"postgresql://{places}", given) | ours


def _parse_with_libpq(conninfo: str, more: dict[str, str]) -> dict[str, str]:
    try:
        from psycopg import ProgrammingError
        from psycopg.conninfo import conninfo_to_dict, make_conninfo
    except ImportError:
        raise InputError("PostgreSQL needs a driver. Install it: pip install 'psycopg[binary]'") from None
    try:
        options = conninfo_to_dict(make_conninfo(conninfo, **more))
    except (ProgrammingError, TypeError) as error:
        unknown = re.search(r'invalid connection option ("\w+")', str(error))
        if unknown is None:
            raise ValueError from None
        has_secret = re.search(_SECRET, "=".join([conninfo, *more, ""]))  # the option may be the rest of it
        name = "" if has_secret else f" {unknown[1]}"
        raise InputError(f"PostgreSQL has no such option{name}. Check the spelling and the quoting.") from None
    return {name: str(value) for name, value in options.items()}


def _server(options: dict[str, str]) -> Address:
    user, name, host, port = (options.get(key, "") for key in ("user", "dbname", "host", "port"))
    if any(without_secrets(each) != each for each in (user, name, host)):  # a separator was mistyped
        raise ValueError
    ports = port.split(",")
    if not all(re.fullmatch(r"[0-9]{0,5}", each) and 0 < int(each or 1) < 2**16 for each in ports):
        raise InputError(f"The database's port is not a number from 1 to 65535. {_FORM}")
    hosts = host.split(",")
    if len(ports) == 1:
        ports *= len(hosts)
    if len(ports) != len(hosts):
        raise InputError("The database's ports do not match its hosts. Give one port, or one for each host.")
    options = options | {"port": ",".join(ports) if any(ports) else ""}
    query = {key: value for key, value in options.items() if value}
    shown = [f"[{each}]" if ":" in each else each.replace("/", "%2F") for each in hosts]
    places = ",".join(f"{each}:{number}" if number else each for each, number in zip(shown, ports, strict=True))
    label = "postgresql://" + (f"{user}@" if user else "") + places + (f"/{name}" if name else "")
    return Address(URL.create("postgresql+psycopg", query=query), None, label)


def _file(text: str) -> Address:
    if text in ("", ":memory:") or "\0" in text:
        raise InputError(f"An experiment needs a file or a server; in memory, use a Learner. {_FORM}")
    return Address(URL.create("sqlite"), Path(text).expanduser().absolute(), without_secrets(text))
