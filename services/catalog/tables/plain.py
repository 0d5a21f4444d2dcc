"""Copies of packed fields, for the views: SQL cannot read MessagePack. Matching never reads them."""

from operator import attrgetter

from sqlalchemy import BigInteger, Column, Double, Text

from offermatch.services.catalog.tables.matching import offers, products

# Each is named as the field of `Offer`, or of the `Product` event, that it copies.
OF_OFFER = (
    *("title", "brand", "gtin", "mpn", "category", "condition"),
    *("price", "currency", "availability", "url", "image_url"),
)
OF_PRODUCT = ("status", "merged_into", "title", "brand", "category", "image_url", "offer_count", "shop_count")
_NUMBERS = {"price": Double, "probability": Double, "offer_count": BigInteger, "shop_count": BigInteger}

for _table, _names in ((offers, (*OF_OFFER, "probability")), (products, OF_PRODUCT)):
    for _name in _names:
        _table.append_column(Column(_name, _NUMBERS.get(_name, Text)))

offer_cells, product_cells = attrgetter(*OF_OFFER), attrgetter(*OF_PRODUCT)
