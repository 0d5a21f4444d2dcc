"""What a run without pictures calls too. It loads the picture libraries only where pictures are on."""

from collections.abc import Iterator, Sequence

from offermatch.services.domain.offers import Message
from offermatch.services.encoding.encoder import Pictures
from offermatch.services.feeds.feed import Feed
from offermatch.services.matcher import Matcher
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings


def viewer_for(settings: Settings, model: Model) -> Pictures | None:
    if not settings.images:
        return None
    from offermatch.services.runtime.pictures.viewing import open_viewer

    return open_viewer(settings, model)


def allow_files(pictures: Pictures | None, feeds: Sequence[Feed]) -> None:
    """With pictures on, the offers of these feeds may name files below their feed's folder."""
    if pictures:
        from offermatch.services.runtime.pictures import viewing

        viewing.allow_files(pictures, feeds)


def pictures_for_files(matcher: Matcher, feeds: Sequence[Feed]) -> Iterator[Message] | None:
    """Allows the feeds' files. Returns the offers that will still wait for a picture after them."""
    if not matcher.late:
        return None
    from offermatch.services.runtime.pictures.late_pictures import LatePictures

    assert isinstance(matcher.late, LatePictures)
    allow_files(matcher.encode.pictures, feeds)
    return matcher.late.remaining()
