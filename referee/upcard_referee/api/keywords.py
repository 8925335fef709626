"""Reword the referee's errors for Python callers, who give keywords in place of flags."""

import re

from upcard_referee.settings.run_options import RUN_OPTIONS

_KEYWORDS = {*RUN_OPTIONS, "elo", "normalized"}
# The first alternative matches what must stay as it is: quoted text, and a command to paste.
_FLAG = re.compile(
    r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*"|`[^`\n]*`|upcard [a-z]+ .*)"""
    r"|(?<![\w/\\-])--(?P<flag>[a-z][a-z-]*)(?![\w/\\]|\.\w)(?P<next> [\w-]+)?"
)


def with_keywords(message: str) -> str:
    """Turn `--format swiss` into `format="swiss"`, `--force` into `force=True`, and so on."""
    return _FLAG.sub(_keyword, message)


def _keyword(match: re.Match[str]) -> str:
    name, following = (match["flag"] or "").replace("-", "_"), match["next"] or ""
    if name not in _KEYWORDS:
        return match[0]
    option, value = RUN_OPTIONS.get(name), following.strip()
    if option and option.kind is bool:
        return f"`{name}=True`{following}"
    if option and value in option.choices:
        return f'`{name}="{value}"`'
    if value.isdigit() or (option and value == option.metavar):
        return f"`{name}={value}`"
    return f"`{name}`{following}"
