"""Which names the server answers to, and whether a request comes from its own page."""

import ipaddress
import re
from typing import NamedTuple

from fastapi import Request

from sidebandit.errors import InputError, shown
from sidebandit.messages import mention
from sidebandit.server.settings import Settings

_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d{1,5}))?", re.ASCII)
_USUAL_PORTS = {"http": "80", "https": "443"}


class Host(NamedTuple):
    name: str
    port: str | None


def parse_host(text: str) -> Host | None:
    found = _HOST.fullmatch(text.lower())
    if not found:
        return None
    return Host(found["address"] or found["name"].removesuffix("."), found["port"])


def allowed_name(text: str) -> str:
    """The name in a host that the user allows. It holds on every port.

    >>> [allowed_name(each) for each in ("Shop.example:8443", "fd00::1", "[fd00::1]")]
    ['shop.example', 'fd00::1', 'fd00::1']
    """
    host = parse_host(text.strip()) or parse_host(f"[{text.strip()}]")
    if not host or host.name.startswith("."):
        raise InputError(
            mention("allow_host") + f" is {shown(text)}. Give one whole name in ASCII, such as shop.example, with no "
            "scheme, path or wildcard. Repeat the option for more."
        )
    return host.name


def is_ours(host: Host, request: Request, settings: Settings) -> bool:
    """A site may point its own name at this machine, and its page would then pass for ours."""
    if host.name == "localhost" or host.name in settings.hosts:
        return True
    try:
        address = ipaddress.ip_address(host.name)
    except ValueError:
        return False
    reached_at = request.scope.get("server") or [None]
    return address.is_loopback or str(address) == reached_at[0]


def is_from_another_site(host: Host, request: Request, settings: Settings) -> bool:
    """Programs send neither header. Another site may link to a page, since looking changes nothing."""
    headers = request.headers
    if "origin" in headers and not _is_own_origin(host, request, settings):
        return True
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    if is_link and not request.scope["path"].startswith("/api/"):
        return False
    return headers.get("sec-fetch-site", "none") not in ("same-origin", "none")


def _is_own_origin(host: Host, request: Request, settings: Settings) -> bool:
    scheme, _, place = request.headers["origin"].lower().partition("://")
    origin = parse_host(place)
    if scheme not in _USUAL_PORTS or not origin or origin.name != host.name:
        return False
    if (origin.port or _USUAL_PORTS[scheme]) == (host.port or _USUAL_PORTS[scheme]):
        return True
    # nginx's $host has no port. Browsers then vouch for the origin, but only over TLS or on loopback. Elsewhere there
    # is a token, and a program on another port of the same host would be sent its cookie in any case.
    return host.port is None and (request.headers.get("sec-fetch-site") == "same-origin" or bool(settings.token))
