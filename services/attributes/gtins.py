"""Barcodes. One that could belong to many products is worse than none."""

import re

from stdnum import ean, isbn

_SPACING = re.compile(r"[\s\-'\"=’]|\.0$")  # with what spreadsheets add to keep or show a number
_SCIENTIFIC = re.compile(r"\d[.,]?\d*e\+?\d+", re.IGNORECASE)
# GS1 prefixes, on 14 digits, for use inside one company or region, and for coupons and refunds.
_RESTRICTED = re.compile(r"\d(?:2|0[245]|98|99)|0{6}[02]|\d0000[1-9]")
_RUNS = ("0123456789" * 3, "9876543210" * 3)
_FEWEST_DIGITS = 7


def sound_gtin(text: str) -> str:
    """The barcode as 14 digits. Raises ValueError with the reason that it is no evidence."""
    digits = _SPACING.sub("", text)
    if _SCIENTIFIC.fullmatch(digits):
        raise ValueError("a spreadsheet has rounded it to scientific notation")
    # Ten digits may also be a UPC that lost two zeros; where both check, that is the likelier.
    if len(digits) == 10 and not ean.is_valid(digits.zfill(13)) and isbn.is_valid(digits):
        digits = isbn.to_isbn13(digits)
    if not (digits.isascii() and digits.isdecimal()) or not _FEWEST_DIGITS <= len(digits) <= 14:
        raise ValueError("it is not 8 to 14 digits")
    body = digits[:-1].lstrip("0")
    if len(set(body)) < 2 or any(body in run for run in _RUNS):
        raise ValueError("it is a placeholder")
    gtin = digits.zfill(14)
    if ean.calc_check_digit(gtin[:-1]) != gtin[-1]:
        raise ValueError("its check digit is wrong")
    if len(digits) > 11 and body.endswith("000000"):
        raise ValueError("a spreadsheet has rounded it")
    if _RESTRICTED.match(gtin):
        raise ValueError("it is in a range for use inside one store")
    return gtin
