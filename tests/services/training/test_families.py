from pathlib import Path

from offermatch.services.training.families import datasets_from_families
from offermatch.services.training.variations import variations_of

TEA = """# tea | en
Tilava green tea 100 g GT-40 ;; TILAVA Green Tea, 100g, GT-40 ;; - ;; green tea by Tilava 100 g
Tilava black tea 100 g ;; - ;; - ;; -
"""


def catalog(*texts):
    for number, text in enumerate(texts):
        Path(f"{number}.txt").write_text(text, "utf-8")
    [dataset] = datasets_from_families(Path())
    return dataset


def test_a_line_is_a_product_and_a_family_written_twice_counts_once():
    dataset = catalog(TEA, TEA.replace("# tea", "# drinks").upper())
    assert sorted(dataset.labels) == ["0.0", "0.0", "0.0", "0.1"]


def test_an_edit_that_makes_another_product_changes_the_offer():
    dataset = catalog(*(TEA.replace("Tilava", name).replace("TILAVA", name) for name in ("Ana", "Bela", "Cara")))
    varied, titles = variations_of(dataset), {each.title for each in dataset.offers}
    assert {same for *_, same in varied.pairs} == {True, False}
    for left, right, same in varied.pairs:
        one, other = varied.offers[left], varied.offers[right]
        in_a_field = (one.brand, one.mpn) != (other.brand, other.mpn) and (other.brand or other.mpn)
        assert same or in_a_field or other.title not in titles
        assert not (same and in_a_field)
