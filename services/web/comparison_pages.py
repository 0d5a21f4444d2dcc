"""Position, Changes and Gaps: the workbook's first three sheets."""

import time
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from offermatch.services.catalog.market_reader import Listed
from offermatch.services.comparison.market import UnknownShop
from offermatch.services.web.browse_pages import Page, Words
from offermatch.services.web.rendering import page
from offermatch.services.web.site import Served

ROWS_A_PAGE = 100

router = APIRouter()
View = Literal["position", "changes", "gaps"]
Days = Annotated[int, Query(ge=0, le=36_500)]
_OFFER_OF: dict[View, Callable[[Any], Listed]] = {
    "position": lambda standing: standing.item,
    "changes": lambda change: change.item or change.offer,
    "gaps": lambda gap: gap.offer,
}


def _page_of(view: View) -> Callable[..., Response]:
    def show(
        request: Request, site: Served, shop: str = "", q: Words = "", days: Days = 0, number: Page = 1
    ) -> Response:
        shop = shop or site.settings.reference or site.comparisons.latest_shop()
        try:
            comparison = site.comparisons.of(shop, days)
        except UnknownShop as unknown:
            return page(request, "comparison_shops", 404 if shop else 200, view=view, shop=shop, shops=unknown.shops)
        rows = getattr(comparison, view)
        if words := q.casefold().split():
            rows = [row for row in rows if _has(words, _OFFER_OF[view](row))]
        shown = {"rows": rows[(number - 1) * ROWS_A_PAGE : number * ROWS_A_PAGE], "count": len(rows)}
        asked = {"view": view, "shop": shop, "q": q, "days": days, "number": number}
        times = {name: time.strftime("%FT%T", time.gmtime(getattr(comparison, name))) for name in ("since", "made_at")}
        return page(
            request, f"comparison_{view}", 200, more=len(rows) > number * ROWS_A_PAGE, **shown, **asked, **times
        )

    return show


def _has(words: list[str], offer: Listed) -> bool:
    text = f"{offer.name} {offer.offer_id} {offer.brand or ''} {offer.category or ''}".casefold()
    return all(word in text for word in words)


for _view in _OFFER_OF:
    router.get(f"/{_view}")(_page_of(_view))
