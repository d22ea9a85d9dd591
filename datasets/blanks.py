"""The ways in which people write that there is no value."""

import re

BLANK_TOKENS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "#N/A", "<NA>")
SHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!")
LABEL_BLANKS = (*BLANK_TOKENS, *SHEET_ERRORS)

# Among numbers and dates, these are blanks too.
# Among labels they may be real categories. "none" and "nil" are absent, since they may mean zero.
NO_VALUE = (
    r"^(?:[-.?*_/:‒–—―… ]+|None|\\N|#[A-Z/0]+[!?]|0000-00-00( 00:00:00)?"  # noqa: RUF001
    r"|(?i:[#(\[<]?(n[./]? ?a\.?|-?nan|nat|null|missing([ _](data|value))?|unknown|unk|undefined"
    r"|unavailable|blank|empty|unspecified|refused|tb[acd]|(don't|do not) know"
    r"|no[ _](data|value|answer|response|reading|result|record|info|information)"
    r"|not[ _](available|applicable|known|recorded|reported|stated|measured|given|collected|tested"
    r"|specified|provided|asked|answered))[)\]>]?)|)$"
)
means_no_value = re.compile(NO_VALUE).match
