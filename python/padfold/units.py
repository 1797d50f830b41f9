"""Numbers of bytes, as users write them."""

import re

_SIZE = re.compile(r"\s*([0-9]{1,18}(?:\.[0-9]+)?)\s*(?:([KMGT])(I?))?(B?)\s*")


def parse_size(text: str) -> int | None:
    """None if `text` is no size. As in GNU tools, GB is 1000^3, and GiB and G are 1024^3."""
    found = _SIZE.fullmatch(text.upper())
    if found is None:
        return None
    number, prefix, binary, byte = found.groups()
    unit: int = (1000 if byte and not binary else 1024) ** " KMGT".index(prefix or " ")
    return round(float(number) * unit)
