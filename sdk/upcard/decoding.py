"""Turn the bytes of a file that a person saved into text."""

import re
from collections.abc import Sequence

# What editors, shells and Excel save on Windows and macOS. Rarer encodings are left out, because
# a short file would often be mistaken for one of them.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("iso8859-1", "iso8859-9", "gb18030", "big5", "cp932", "cp949"),
)
_LONG_ASCII = re.compile(rb"([\t-~]{3})[\t-~]+([\t-~]{3})")


def decode(content: bytes, also: Sequence[str] = ()) -> str:
    """`also` names further encodings that are possible. Raises UnicodeError if it is not text."""
    import chardet  # It takes longer to import than a bot takes to start.

    # A class list is mostly ids and addresses, which would outweigh its names and pass for English.
    sample = _LONG_ASCII.sub(rb"\1 \2", content.rstrip(b"\x1a"))
    found = chardet.detect(
        sample, max_bytes=len(sample) + 1, include_encodings=[*_ENCODINGS, *also]
    )
    if found["encoding"] is None:
        raise UnicodeError("it is not text")
    return content.decode(found["encoding"], errors="replace")
