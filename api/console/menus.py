"""The choices that several forms offer."""

from typing import Any

from sqlalchemy.orm import Session

from adept.service.resources import standing
from adept.service.resources.standing import Standing
from adept.service.storage.database import page
from adept.service.storage.tables import ModelRow

LISTED = 50  # of the newest of each kind


def model_menu(session: Session, *where: Any) -> list[Standing]:
    return [standing.of(session, row) for row in page(session, ModelRow, None, LISTED, *where)[0]]
