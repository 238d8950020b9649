"""What has been spent."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from milepost.interfaces.web.access import Caller, TheSite
from milepost.messages import coded
from milepost.runs.spend import Spend

router = APIRouter(tags=["spend"])


@router.get("/spend")
def get_spend(
    site: TheSite,
    caller: Caller,
    days: Annotated[int, Query(ge=1, le=366)] = 30,
    everyone: Annotated[bool, Query(description="All accounts together. For `me` only.")] = False,
) -> Spend:
    """Today and by day, by account, model and schedule."""
    if everyone and caller.owner:
        raise HTTPException(403, coded("account.owner_only"))
    return site.runs.spending().spend(caller.owner, days, everyone=everyone)
