"""How sure is sure enough."""

from msgspec import Struct


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    match_at: float  # the least probability for an automatic match
    review_at: float | None = None  # the least for asking a person; None never asks

    @property
    def floor(self) -> float:
        """Below this, an offer is a new product."""
        return self.match_at if self.review_at is None else self.review_at


class Policies(Struct, frozen=True, forbid_unknown_fields=True):
    careful: Policy = Policy(match_at=0.9, review_at=0.4)
    best_guess: Policy = Policy(match_at=0.35)
