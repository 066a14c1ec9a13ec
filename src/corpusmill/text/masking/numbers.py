"""Holds the rules for personal numbers, which run only around the runs of digits that a kernel found."""

import ipaddress
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import cycle

import numpy as np

from corpusmill.text.masking.digit_runs import has_match_near
from corpusmill.text.masking.spans import LABEL_REACH, Kind, PrecededBy, Span

Match = re.Match[bytes]
Judge = Callable[[Match], Kind | None]

DASH = "(?:-|‐|‑|‒|–|—|―)"
GAP = f"(?: ?{DASH} ?|[. ]|\u00a0)"
BEFORE = r"(?<![0-9])(?<![0-9][-.])"
AFTER = r"(?![0-9]|[-.][0-9])"
BIRTH_DATE = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
KOREAN_AREA = r"(?:1[016-9]|2|3[1-3]|4[1-4]|5[1-5]|6[1-4]|70|50\d?)"
BANK = "(?:은행|뱅크|농협|신협|수협|우체국|금고|증권|신한|국민|하나|우리|기업)"
REGION = "(?:서울|부산|경기|경기남부|경기북부|강원|충북|충남|전북|전남|경북|경남|제주|대구|인천|광주|대전|울산)"
_REACH_BACK, _REACH_ON = 16, 24  # bytes around a run that a rule may take in or look at

_REACH_OF_LABEL_AFTER = 64
DOCUMENT_LABEL = "licen[sc]e|passport|면허|여권"
DOCUMENT_CODE = r"(?:[A-Z]{1,5}-?|[A-Z] )?\d[A-Z0-9]*(?:[-/ ][A-Z]{0,2}\d[A-Z0-9]*){0,5}"

_rules: list[tuple[int, int, re.Pattern[bytes], Judge]] = []
_distinctive_forms: list[str] = []

says_resident = PrecededBy("주민|외국인|등록번호|\\brrn|resident")
_says_resident_number = PrecededBy(r"주민(?:등록)? ?번호|외국인 ?등록 ?번호|\brrn|resident registration", within=16)
says_business = PrecededBy("사업자")
says_card = PrecededBy(r"card|\bcc\b|credit|debit|\bvisa\b|amex|카드", within=60)
says_ssn = PrecededBy(r"\bssn|social security")
says_driver = PrecededBy(
    r"면허|driv(?:er|ing)\S{0,4} licen[sc]e|\bdl ?(?:#|no\b|number)|\blicen[sc]e (?:no\b|number)", within=20
)
says_passport = PrecededBy("여권|passport", within=20)
says_ip = PrecededBy(r"(?<![a-z])ips?(?![a-z])|ipv4|addr|아이피|\bhost|server|서버|\bdns|://", within=24)
says_version = PrecededBy(
    r"vers?ion|\bver\b|\bv\b|build|release|firmware|update|patch|kernel|section|clause|\bec\b|§|버전|버젼|빌드",
    within=12,
)
says_phone = PrecededBy(
    r"(?<!\bi)(?<!head)(?<!micro)(?<!ear)phone"
    r"|\btel\b|\bfax|\b(?:mobile|mob|cell|h\.?p)\.? *(?:[:|]|no\b|number)|whatsapp"
    r"|\bcall(?: me| us| him| her| them)?\b"
    r"|\bdial\b|\b(?:reach|contact|text) (?:me|us)\b|\b(?:messages?|answering) (?:on|to|at)\b"
    r"|\b(?:my|our|registered) (?:mobile|cell|number)\b|\b(?:desk|office|contact) *[:|]|\bcontact (?:no|number)\b"
    r"|전화|연락처|휴대폰|핸드폰|팩스|☎|폰 ?번호|電話|电话|手机|携帯|传真|傳真"
    r"|\btel(?:e|é)fon|\btél\b|(?:Т|т)ел(?:\.|ефон|:)",
    within=16,
)
says_account = PrecededBy(
    r"계좌|통장|\b(?:account|acct|a/c|routing)\.? ?(?:n(?:umber|o\b|r\b)|#)"
    r"|\b(?:bank|checking|savings) account\b|\bacct\b",
    within=32,
)
says_bank = PrecededBy(f"{BANK}|입금|송금", within=5)
says_other = PrecededBy(r"isbn|issn|\bdoi\b|\$|£|€|₩", within=4)
_LABELS_BEFORE = (
    says_resident, says_business, says_card, says_ssn, says_driver, says_passport, says_phone, says_account,
)  # fmt: skip
_says_anything = PrecededBy("|".join(label.words for label in _LABELS_BEFORE), within=32)
# The key of a JSON value may run a label into other words, as customerTel and mobile_no do.
_JSON_KEYS = "tel|fax|mob|cell|hp|ssn|rrn|social|licen|acc|routing|contact|office|desk"
_JSON_LABEL = rf'(?i:{_JSON_KEYS})[^"]{{0,24}}": ?[\["(+A-Z]*\d'
_ACCOUNT_AFTER = r"[ ()]{0,2}(?:(?:으?로 )?(?:계좌|입금|송금)|예금주|[^\s\d]{1,15}(?:은행|뱅크))"
_ACCOUNT_LABEL_AFTER = re.compile(_ACCOUNT_AFTER.encode())
_LABEL_AFTER = r"[ -]\(?(?:office|fax|mobile|cell)"
_PHONE_LABEL_AFTER = re.compile(f"{_LABEL_AFTER}(?![ a-z])".encode(), re.IGNORECASE)
_OCTET, _LARGE = r"\d{1,3}", r"(?:3[2-9]|[4-9]\d|\d{3})"
_NEEDS_NO_LABEL = (
    r"\+\d{10}|\d[*xX]{6}|(?:^|[^\w/#])(?:010\d{8}|\d{13,16})(?:\W|$)"
    rf"|(?:^|\D)(?:{_LARGE}\.{_OCTET}\.{_OCTET}|{_OCTET}\.{_LARGE}\.{_OCTET}|{_OCTET}\.{_OCTET}\.{_LARGE})\.{_OCTET}(?:\D|$)"
)
_FIGURE = re.compile(rb"\d+\.\d+|.*\d\.\d+ .*|.* \d+\.\d.*|(?:\d\d?[-./] ?){2}\d{4}|(?:19|20)\d\d(?:[-./] ?\d\d?){2}.*")
_HOTLINE = re.compile(rb"1[568]\d\d[- .]?\d{4}")  # Korean company lines, which belong to nobody
_NO_ACCOUNT = re.compile(  # a phone number, a hotline, a date or a run of years
    rf"0{KOREAN_AREA}[- ]\d{{3,4}}[- ]\d{{4}}|1[568]\d\d[- ]\d{{4}}"
    r"|(?:19|20)\d\d(?:[- ]\d\d?){2,3}|(?:(?:19|20)\d\d[- ]?)+".encode()
)
_YEARS = re.compile(rb"(?:(?:19|20)\d\d\D{0,3})+")
_AMOUNT = re.compile(r"[.,]\d| ?(?:원|달러|만|dollars|dlrs|usd|won)".encode(), re.IGNORECASE)
_PRODUCT_NAME = re.compile(
    rb"(?:^|[\s(\"'])(?!IPs?/|IPv4/)(?:[A-Z][\w-]*|nginx|openresty|lighttpd|curl)/\Z"
)  # Demo/1.3.9.4
_VERSION_ABOVE = re.compile(rb"[ =]\d+\.\d+\.\d+\r?\n[\w.-]+[ :=]+\Z")  # as in a list of packages
_DIGIT_VALUES = bytes.maketrans(b"0123456789", bytes(range(10)))
_NOT_DIGITS = bytes(range(48)) + bytes(range(58, 256))
_BRAND = re.compile(rb"4\d{15}|(?:5[1-5]|2[2-7]|35|6[025]|94)\d{14}|3[47]\d{13}|3[068]\d{12}")


def is_candidate(data: np.ndarray, offsets: np.ndarray, runs: np.ndarray, *, in_json: bool = False) -> np.ndarray:
    """Return which runs of digits have a label near them or a distinctive form. Most ids and dates have neither."""
    _, starts, ends, digits = runs.T
    labels, forms = _prefilters()
    candidate = has_match_near(data, offsets, runs, _REACH_BACK, _REACH_ON, _NEEDS_NO_LABEL)
    grouped = ~candidate & (digits >= 9) & (ends - starts > digits)
    candidate[grouped] = has_match_near(data, offsets, runs[grouped], _REACH_BACK, _REACH_ON, forms)
    labels += f"|(?:{_JSON_LABEL})" * in_json
    candidate[~candidate] = has_match_near(data, offsets, runs[~candidate], LABEL_REACH, _REACH_OF_LABEL_AFTER, labels)
    return candidate


def is_labelled(text: bytes, place: int) -> bool:
    """Return whether the label of some kind of personal number stands just before the offset."""
    return _says_anything(text, place)


def is_figure(number: bytes) -> bool:
    """Return whether a number is a decimal, a date or a company's hotline, none of which is personal."""
    return bool(_FIGURE.fullmatch(number) or _HOTLINE.fullmatch(number))


def document_kind(text: bytes, place: int) -> Kind | None:
    """Return the kind of identity document whose label stands just before the offset, if any."""
    return "passport" if says_passport(text, place) else "driver_license" if says_driver(text, place) else None


@cache
def _prefilters() -> tuple[str, str]:
    """Return the prefilter's RE2 patterns: one for any label, and one for any grouped number that needs no label."""
    labels = [label.words for label in _LABELS_BEFORE] + [rf"\d{_LABEL_AFTER}", rf"\d{_ACCOUNT_AFTER}"]
    labels += [rf"(?:{says_bank.words})\D{{0,5}}\d", rf"(?:{says_ip.words})\D{{0,24}}\d+\.\d+\.\d+\.\d"]
    # A label may touch its number, as in TEL0120, where the end of a word is none to RE2.
    any_label = re.sub(r"\\b(?=[|)]|$)", lambda _: r"(?:\b|\d)", "|".join(labels))
    written = f"(?i:{any_label})", rf"\+\d|(?:^|\D)(?:{'|'.join(_distinctive_forms)})(?:\D|$)"
    # RE2 can neither look around nor refer back. Doing without lets more through, and never less.
    first, second = (re.sub(r"\(\?<?![^)]*\)", "", re.sub(r"\\\d", f"{GAP}?", each)) for each in written)
    return first, second


def find_numbers(text: bytes, start: int, end: int, digits: int) -> Iterator[Span]:
    """Yield the spans in one run of digits, those of the most reliable rules first."""
    for fewest_digits, back, pattern, judge in _rules:
        if digits >= fewest_digits:
            for match in pattern.finditer(text, start - back, end + _REACH_ON):
                if match.start() < end and match.end() > start and (kind := judge(match)):
                    # A bracket that closes after the number is the sentence's, as in (02-000-0000).
                    span = Span(match.start() + (match[0][:1] == b"(" and b")" not in match[0]), match.end(), kind)
                    yield span
                    if span.start <= start and span.end >= end:  # no later rule can add anything
                        return


def _rule(pattern: str, *, digits: int, back: int = 3, distinctive: bool = True) -> Callable[[Judge], Judge]:
    """Register a rule whose matches have at least `digits` digits, and start at most `back` bytes before the first.

    Unless its form is `distinctive`, it needs a label, a plus sign, or a match of _NEEDS_NO_LABEL.
    """
    _distinctive_forms.extend([pattern] * distinctive)

    def register(judge: Judge) -> Judge:
        _rules.append((digits, back, re.compile(BEFORE.encode() + f"(?:{pattern}){AFTER}".encode()), judge))
        return judge

    return register


def _digits(match: Match) -> list[int]:
    return list(match[0].translate(_DIGIT_VALUES, _NOT_DIGITS))


def _weighted(digits: list[int], weights: tuple[int, ...]) -> int:
    return sum(digit * weight for digit, weight in zip(digits, cycle(weights)))


def _passes_luhn(digits: list[int]) -> bool:
    return (sum(digits[::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])) % 10 == 0


def _in_identifier(match: Match) -> bool:
    """Return whether the match is part of a path, file name or hash."""
    text, (start, end) = match.string, match.span()
    before, after = text[max(0, start - 1) : start], text[end : end + 1]
    return before.isalpha() or after.isalpha() or before in (b"/", b"_", b"#") or after == b"_"


def _says(context: PrecededBy, match: Match) -> bool:
    return context(match.string, match.start())


@_rule(rf"{BIRTH_DATE}(?: ?{DASH} ?| )?[1-8](?:\d{{6}}|[*xX]{{6,8}})", digits=7)
def _resident(match: Match) -> Kind | None:
    digits = _digits(match)
    kind: Kind = "rrn" if digits[6] <= 4 else "frn"
    if not re.fullmatch(rb"\d+ ?\d+", match[0]) or _says(says_resident, match):
        return kind
    # Numbers issued since October 2020 have no check digit, so it can only speak for a match.
    base = 11 if kind == "rrn" else 13
    checked = (base - _weighted(digits[:12], (2, 3, 4, 5, 6, 7, 8, 9)) % 11) % 10 == digits[12]
    timestamp = digits[0] == 1
    barcode = match[0].startswith(b"880") and _weighted(digits, (1, 3)) % 10 == 0
    doubtful = timestamp or barcode or b" " in match[0]
    return None if _in_identifier(match) or (doubtful and not checked) or (timestamp and digits[6] < 3) else kind


@_rule(rf"\d{{6}}{GAP}[1-8]\d{{6}}|\d{{3,6}}[1-8]\d{{6}}", digits=10, distinctive=False)
def _labelled_resident(match: Match) -> Kind | None:
    # After its label a number needs no possible date, and one that was stored as an integer has no leading zeros.
    if not _says(_says_resident_number, match) or _says(says_phone, match):
        return None
    return "rrn" if _digits(match)[-7] <= 4 else "frn"


@_rule(rf"(?:{REGION} ?-?|(?:1[1-9]|2[0-68]){GAP})\d\d{GAP}\d{{6}}{GAP}\d\d", digits=10, back=_REACH_BACK)
def _korean_driver(match: Match) -> Kind | None:
    return "driver_license"


@_rule(rf"\d{{4}}({GAP})\d{{4}}\1\d{{4}}\1\d{{4}}|3\d{{3}}({GAP})\d{{6}}\2\d{{4,5}}|\d{{12,19}}", digits=12)
def _card(match: Match) -> Kind | None:
    digits, grouped = _digits(match), not match[0].isdigit()
    valid = _passes_luhn(digits)
    if _says(says_card, match) and (valid or grouped or len(digits) in (15, 16)) and not _in_identifier(match):
        return "card"
    branded = _BRAND.fullmatch(bytes(digit + 48 for digit in digits))
    hyphenated = b"-" in match[0] and digits[0] != 2  # rows of years start with 2
    return "card" if branded and (valid or hyphenated) and not _in_identifier(match) else None


@_rule(rf"\d{{2,7}}(?:{DASH}\d{{1,8}}){{1,4}}|\d{{2,6}}(?: \d{{2,7}}){{1,4}}|\d{{7,17}}", digits=7, distinctive=False)
def _bank_account(match: Match) -> Kind | None:
    if _NO_ACCOUNT.fullmatch(match[0]) or not 7 <= (digits := len(_digits(match))) <= 17:
        return None
    near_a_bank = digits >= 11 and (_says(says_bank, match) or _ACCOUNT_LABEL_AFTER.match(match.string, match.end()))
    if not (near_a_bank or _says(says_account, match)) or _AMOUNT.match(match.string, match.end()):
        return None
    is_other = _in_identifier(match) or any(_says(label, match) for label in (says_other, says_phone, says_business))
    return None if is_other else "bank_account"


@_rule(rf"\d{{3}}{DASH}\d\d{DASH}\d{{5}}|\d{{3}} ?\d\d ?\d{{5}}", digits=10)
def _business(match: Match) -> Kind | None:
    dashed = not match[0].replace(b" ", b"").isdigit()
    return "brn" if (dashed and not _says(says_other, match)) or _says(says_business, match) else None


@_rule(r"\d{3}([- ]?)\d\d\1\d{4}", digits=9)
def _ssn(match: Match) -> Kind | None:
    issued = re.fullmatch(rb"(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}", match[0])
    return "ssn" if (issued and not _in_identifier(match)) or _says(says_ssn, match) else None


@_rule(rf"(?:\+ ?82{GAP}?(?:\(0\)|0)? ?|\(?0){KOREAN_AREA}(?:\) ?|{GAP})?\d{{3,4}}{GAP}?\d{{4}}", digits=9)
def _korean_phone(match: Match) -> Kind | None:
    if not match[0].isdigit():
        return None if _FIGURE.fullmatch(match[0]) and not match[0].startswith(b"010") else "phone"
    mobile = match[0].startswith(b"010") and len(match[0]) == 11
    return "phone" if mobile and not _in_identifier(match) else None


@_rule(rf"(?:\+?1{GAP}?)?(?:\([2-9]\d\d\){GAP}?\d{{3}}{GAP}|[2-9]\d\d(?:{DASH}\d{{3}}{DASH}|\.\d{{3}}\.))\d{{4}}(?:x\d+)?",
       digits=10)  # fmt: skip
def _north_american_phone(match: Match) -> Kind | None:
    return None if _says(says_other, match) else "phone"


@_rule(r"(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)", digits=4, distinctive=False)
def _ip(match: Match) -> Kind | None:
    address = ipaddress.IPv4Address(match[0].decode())
    octets = address.packed
    if not address.is_global or address.is_multicast or octets[3] == 0 or _says(says_version, match):
        return None
    if _PRODUCT_NAME.search(match.string, max(0, match.start() - 40), match.start()):
        return None
    # Versions, section numbers and enzyme codes have the same shape, with small numbers.
    is_listed = max(octets[:2]) < 10 and _VERSION_ABOVE.search(match.string, max(0, match.start() - 40), match.start())
    small = max(octets[:3]) < 32 or is_listed or (octets[1] == 0 and _in_identifier(match))
    return "ip" if not small or _says(says_ip, match) else None


@_rule(
    rf"(?<![A-Za-z])(?:{REGION} ?-?|[A-Z]{{1,2}}-?|[A-Z] )?\d{{1,17}}(?:{GAP}\d{{1,10}}){{0,5}}",
    digits=7,
    back=_REACH_BACK,
    distinctive=False,
)
def _labelled_document(match: Match) -> Kind | None:
    kind = document_kind(match.string, match.start())
    if not kind or not 7 <= len(_digits(match)) <= 18 or _AMOUNT.match(match.string, match.end()):
        return None
    is_dotted_code = match[0].count(b".") >= 3
    return None if _YEARS.fullmatch(match[0]) or (is_figure(match[0]) and not is_dotted_code) else kind


@_rule(
    rf"(?:\+\d{{1,3}}{GAP}?)?(?:\(\+?\d{{1,4}}\){GAP}?)?\d{{1,15}}"
    rf"(?:(?:(?<!\d{{7}})|(?! \d{{7}})){GAP}\d{{2,8}}){{0,5}}(?:x\d+|-\d)?",  # two whole numbers may stand side by side
    digits=7,
    distinctive=False,
)
def _other_phone(match: Match) -> Kind | None:
    number = match[0].partition(b"x")[0]
    digits = len(_digits(match)) - len(match[0].partition(b"x")[2])
    if not 7 <= digits <= 24 or is_figure(number):  # more than 15 digits may be two numbers after one label
        return None
    if number.startswith((b"+", b"(+")) and 10 <= digits <= 15 and not _in_identifier(match):
        return "phone"
    labelled = _says(says_phone, match) or _PHONE_LABEL_AFTER.match(match.string, match.end())
    return (
        "phone"
        if labelled
        and (digits <= 15 or number.count(b" ") == 1 or number.count(b" ") == 3)
        and not _says(says_other, match)
        else None
    )
