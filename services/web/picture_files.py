"""Pictures that feeds named by a path, which a browser cannot get from the shop."""

from fastapi import APIRouter
from fastapi.responses import FileResponse

from offermatch.services.pictures.decoding import BadPicture
from offermatch.services.pictures.fetching import source_of
from offermatch.services.web.problems import Problem
from offermatch.services.web.site import Served

_SHOWN = ("jpg", "jpeg", "png", "webp", "gif", "avif", "bmp")  # not SVG, which can hold script

router = APIRouter()


@router.get("/picture")
def picture(site: Served, path: str) -> FileResponse:
    try:
        file = source_of(path, site.settings.picture_folder)
    except BadPicture:
        file = ""
    if isinstance(file, str) or (ending := file.suffix[1:].lower()) not in _SHOWN:
        raise Problem(404, "There is no such picture below --picture-folder.")
    return FileResponse(file, media_type=f"image/{ending.replace('jpg', 'jpeg')}")
