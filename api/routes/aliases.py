"""Aliases."""

from fastapi import APIRouter

from adept.schemas.aliases import Alias, AliasWithHistory, Check, Promotion, Rollback
from adept.schemas.common import Page
from adept.service.aliases import moves
from adept.service.storage.tables import AliasRow

from ..bodies import JsonRoute
from ..dependencies import Connected, Pager

router = APIRouter(prefix="/aliases", tags=["aliases"], route_class=JsonRoute)


@router.put("/{name}")
def promote(name: str, body: Promotion, service: Connected) -> AliasWithHistory:
    """Point an alias, new or not, at a model. A 409 lists what its policy still lacks."""
    return moves.promote(service, name, body)


@router.post("/{name}/check")
def check_promotion(name: str, body: Promotion, service: Connected) -> Check:
    """What the same body would find as a PUT. Nothing changes."""
    return moves.try_out(service, name, body)


@router.post("/{name}/rollback")
def roll_back(name: str, service: Connected, body: Rollback | None = None) -> AliasWithHistory:
    """Undo the newest promotion that still stands."""
    return moves.roll_back(service, name, body.expect_model_id if body else None)


@router.get("")
def list_aliases(pager: Pager) -> Page[Alias]:
    """The newest first."""
    return pager(AliasRow, moves.show)


@router.get("/{name}")
def get_alias(name: str, service: Connected) -> AliasWithHistory:
    """An alias, and every move with its evidence."""
    with service.database.read() as session:
        return moves.read(session, name)


@router.delete("/{name}", status_code=204)
def delete_alias(name: str, service: Connected) -> None:
    """Delete an alias, with its policy and its history. Its models stay."""
    moves.delete(service, name)
