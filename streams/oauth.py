"""Tokens for SASL/OAUTHBEARER that librdkafka cannot get by itself: Amazon MSK's, and those in a file."""

import logging
import math
import time
from collections.abc import Callable
from functools import partial

from offermatch.services.domain.errors import OffermatchError, Refused
from offermatch.services.runtime.settings import Settings

# Clients are told that a token lasts this long, and so ask again. The broker alone knows when it really ends.
LIFETIME_SECONDS = 10
SIGN_EVERY_SECONDS = 60  # MSK's last 15 minutes, unless the role's credentials end sooner

log = logging.getLogger("offermatch.worker")


class Tokens:
    """One for all clients. Each calls it on a thread of its own."""

    def __init__(self, fetch: Callable[[], str], keep_seconds: float) -> None:
        self._fetch, self._keep_seconds = fetch, keep_seconds
        self._token, self._fetched_at = "", -math.inf
        self._renew()  # here, since a client would only time out

    def __call__(self, _: str) -> tuple[str, float]:
        try:
            self._renew()
        except OffermatchError as error:
            log.warning("no new Kafka token could be had, so the last token is used again: %s", error)
        return self._token, time.time() + LIFETIME_SECONDS

    def _renew(self) -> None:
        if time.monotonic() - self._fetched_at >= self._keep_seconds:
            self._fetched_at = time.monotonic()
            self._token = self._fetch()


def tokens_of(settings: Settings) -> Tokens | None:
    ways = ("kafka_aws_region", "kafka_token_file", "kafka_password", "kafka_password_file")
    given = [name for name in ways if getattr(settings, name)]
    if len(given) > 1:
        raise OffermatchError(f"Both {given[0]} and {given[1]} are set", "Remove one of the two.")
    if settings.kafka_aws_region:
        return Tokens(partial(_signed, settings.kafka_aws_region), SIGN_EVERY_SECONDS)
    return Tokens(partial(_read, settings), 0) if settings.kafka_token_file else None


def _read(settings: Settings) -> str:
    if not (token := settings.secret("kafka_token").strip()) or not (token.isascii() and len(token.split()) == 1):
        raise OffermatchError("kafka_token_file holds no token", "It must hold the token alone, on one line.")
    return token


def _signed(region: str) -> str:
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
    except ImportError as error:
        cause = f"kafka_aws_region is set, but Amazon's signer is not installed ({error})"
        raise OffermatchError(cause, "Run `pip install 'offermatch[msk]'`.") from None
    try:
        return str(generate_auth_token(region)[0])
    except Exception as error:
        detail = "AWS has no credentials here" if isinstance(error, AttributeError) else error  # they are None
        raise Refused("Kafka's IAM token", detail, "Give this process an IAM role, or AWS_PROFILE.") from None
