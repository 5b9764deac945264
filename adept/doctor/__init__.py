"""`adept doctor`: what this machine computes with, what answers, and whether its numbers hold."""

from collections.abc import Iterator

from adept.doctor import connections, machine
from adept.doctor.finding import Finding
from adept.service.context import Service


def findings(service: Service) -> Iterator[Finding]:
    yield from machine.findings(service.settings)
    yield from connections.findings(service)
