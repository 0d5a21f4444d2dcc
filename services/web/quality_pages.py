"""How good the automatic matches are, for the catalog and for each shop."""

from fastapi import APIRouter, Request, Response

from offermatch.services.model_review.trust import reports
from offermatch.services.review.progress import MEASURED, progress
from offermatch.services.review.thresholds import outlooks
from offermatch.services.web.browse_pages import Page
from offermatch.services.web.rendering import page
from offermatch.services.web.site import Served

SHOPS_A_PAGE = 50

router = APIRouter()


@router.get("/quality")
def quality(request: Request, site: Served, number: Page = 1) -> Response:
    outcomes, policy = site.browsing.outcomes, site.matcher.judge.policy
    tally, end = site.tally.get((), lambda _: outcomes.tally()), number * SHOPS_A_PAGE
    answers = outcomes.answers("sample", MEASURED), outcomes.answers("review", MEASURED)
    thresholds = {"policy": policy, "outlooks": outlooks(policy, tally.placed, *answers)}
    shops = {"shops": tally.shops[end - SHOPS_A_PAGE : end], "number": number, "more": len(tally.shops) > end}
    measured = {"progress": progress(site.matcher.catalog), "models": reports(site.matcher.catalog)}
    return page(request, "quality", 200, **measured, **thresholds, **shops)
