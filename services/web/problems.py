"""A request that cannot be met."""

from starlette.exceptions import HTTPException


class Problem(HTTPException):
    """The API answers with `{"detail": ...}`, and a page shows the same sentence."""

    def __init__(self, status: int, detail: str, **headers: str) -> None:
        super().__init__(status, detail, {name.replace("_", "-"): value for name, value in headers.items()})
