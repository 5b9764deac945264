"""The loopback rule: a service without keys stays on its own machine."""

import ipaddress

from adept.errors import InvalidInput
from adept.service.settings import Settings


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_binding(host: str, settings: Settings) -> None:
    if not (is_loopback(host) or settings.api_keys or settings.allow_no_keys):
        raise InvalidInput(
            "keys_required",
            f"Refusing to listen on {host!r} without API keys: anyone who reached the port could "
            "run jobs and delete models. Set ADEPT_API_KEYS or, behind a gateway that checks "
            "access, ADEPT_ALLOW_NO_KEYS=true.",
        )
