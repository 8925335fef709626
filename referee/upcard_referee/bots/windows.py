"""Find a bot's program on Windows."""

import os
from collections.abc import Sequence
from pathlib import Path

_EXTENSIONS = (".exe", ".com", ".bat", ".cmd")


def find_program(word: str, folder: Path, search_path: Sequence[str]) -> str:
    """Return the file that a command's first word names, or the word itself if there is none.

    Windows would look in the referee's folder and on the referee's PATH. A bot's command means
    the bot's own folder, and the PATH that the bot is given.
    """
    if word.lower() == "python3":
        word = "python"  # On Windows, python3 is usually a link to the Microsoft Store.
    has_extension = word.lower().endswith(_EXTENSIONS)
    names = [word] if has_extension else [word + extension for extension in _EXTENSIONS]
    is_path = "/" in word or "\\" in word
    for place in [folder] if is_path else [folder, *map(Path, search_path)]:
        for name in names:
            if os.path.isfile(place / name):  # noqa: PTH113 - Path.is_file raises on odd names.
                return str((place / name).absolute())
    return word
