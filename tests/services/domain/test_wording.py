from offermatch.services.domain.wording import counted


def test_only_one_is_singular():
    assert [counted(each, "topic") for each in (0, 1, 1200)] == ["0 topics", "1 topic", "1,200 topics"]
