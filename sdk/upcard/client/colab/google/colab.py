"""What a notebook gets for `google.colab` when Upcard runs it. Its files are beside it already."""

from pathlib import Path
from types import SimpleNamespace


def _nothing(*arguments: object, **keywords: object) -> None:
    pass


def _upload(*arguments: object, **keywords: object) -> dict[str, bytes]:
    files = (path for path in sorted(Path().iterdir()) if path.is_file())
    own = ".ipynb", ".cells", ".toml"
    return {path.name: path.read_bytes() for path in files if path.suffix not in own}


drive = SimpleNamespace(mount=_nothing, flush_and_unmount=_nothing)
files = SimpleNamespace(upload=_upload, download=_nothing, view=_nothing)
output = SimpleNamespace(clear=_nothing, enable_custom_widget_manager=_nothing)
auth = SimpleNamespace(authenticate_user=_nothing)
userdata = SimpleNamespace(get=_nothing)
