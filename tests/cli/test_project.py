import os
from pathlib import Path

import pytest
from support import DRILL, KETTLE, invoke, read_lines

from offermatch.services.domain.errors import OffermatchError

PROJECT = """
reference = "mine"
rates = "rates.toml"

[shops.mine]
file = "mine [1]*.csv"
currency = "EUR"

[shops."volt.cz"]
file = ["volt.csv"]
currency = "CZK"
encoding = "windows-1250"
map = { title = "Text", attributes.voltage = "Napětí" }
ignore = "Discount"
snapshot = false
"""


def save(project=PROJECT):
    Path("shop").mkdir(exist_ok=True)
    Path("shop/offermatch.toml").write_text(project)
    Path("shop/rates.toml").write_text("EUR = 1\nCZK = 25\n")
    Path("shop/mine [1].csv").write_text(f"id,title,price\n1,{DRILL},100\n2,{KETTLE},40\n")
    Path("shop/volt.csv").write_text(f"id,Text,Napětí,price,Discount\n7,{DRILL},18 V,2250,5%\n", "windows-1250")


def match(*arguments):
    return invoke("match", "--config", "shop/offermatch.toml", *arguments).output


def test_a_project_runs_from_any_folder_with_each_shops_settings():
    save()
    assert "Items with a cheaper rival: 1 of 2" in match()
    Path("shop/mine [1] later.csv").write_text(f"id,title,price\n1,{DRILL},80\n")
    os.utime("shop/mine [1].csv", (0, 0))
    Path("shop/volt.csv").write_text(f"id,Text,Napětí,price\n8,{KETTLE},,900\n", "windows-1250")
    with pytest.raises(OffermatchError, match="lacks 1 and"):
        match()
    assert "Items with a cheaper rival: 0 of 1" in match("--force")
    assert [each["offer_id"] for each in read_lines("shop/results/assignments.jsonl")] == ["1", "7", "8"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("volt.csv", "gone.csv", "The shop volt.cz has no file at shop/gone.csv"),
        ("encoding", "encodign", "shops.volt.cz.encodign is not valid"),
        ('"CZK"', '"crowns!"', r"In \[shops.volt.cz\]: --currency crowns!"),
        ('file = ["volt.csv"]', "", "shops.volt.cz.file is not valid"),
    ],
)
def test_a_faulty_project_changes_nothing(old, new, cause):
    save(PROJECT.replace(old, new))
    with pytest.raises(OffermatchError, match=cause):
        match()
    assert not Path("shop/results").exists()


def test_a_feed_on_the_command_line_is_no_part_of_the_project():
    save()
    assert "comparison" not in match("shop/mine [1].csv", "--out", "other")
    assert not Path("shop/results").exists()
