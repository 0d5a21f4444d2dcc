"""What shops wrote is shown whole, and as they meant it."""

from support import DRILL, offer
from web_support import doubt, served


def test_entities_show_as_their_characters_and_stay_text():
    title, shop = f"{DRILL} Pro&reg; &lt;i&gt;", "a-shop-with-a-very-long-name.example"
    with served("catalog.db") as client:
        client.call("offers", list(doubt(title, shop, "b", category="Tools &amp;amp; DIY", brand="Brandwerk&reg;")))
        product = f"/products/{client.product_of('b')}"
        for path in ("/review", "/products", product, f"/position?shop={shop}", "/gaps?shop=b"):
            page = client.get(path).text.replace("Pro%26reg%3B", "")
            assert "&amp;reg;" not in page, path
            assert "&amp;amp; DIY</" not in page.replace("</option>", ""), path
            assert "<i>" not in page, path
        assert "Pro® &lt;i&gt;" in client.get(product).text
        assert client.read("offers/b/1")["offer"]["title"] == title


def test_the_plot_names_shops_in_full_and_a_page_past_the_end_says_so():
    shop = "a-shop-with-a-very-long-name.example"
    with served("catalog.db") as client:
        client.call("offers", offer(shop, DRILL, price=100))
        product = f"/products/{client.product_of(shop)}"
        assert f'<th scope="row"><bdi>{shop}</bdi></th>' in client.get(product).text
        for path in (f"{product}?", "/products?q=drill&", f"/position?shop={shop}&"):
            assert "There is no page 3." in client.get(f"{path}page=3").text, path
