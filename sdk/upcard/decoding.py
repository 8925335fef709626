"""Turn the bytes of a file that a person saved into text."""

from turbohtml.detect import Detection, detect

# Neither Windows nor macOS saves these, and a short file would often be mistaken for one of them.
_OPTIONS = Detection(excluded=frozenset({"euc-jp", *(f"iso-8859-{n}" for n in (2, 4, 5, 7, 13))}))


def decode(content: bytes) -> str:
    """Read the bytes as Firefox would, and leave out any byte order mark.

    Its detector weighs only what is not ASCII, so ids and addresses do not outweigh a list's names.
    """
    return content.decode(detect(content, _OPTIONS).codec or "utf-8").removeprefix("\ufeff")
