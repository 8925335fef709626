"""What the referee runs for a Python bot: `KIND SOURCE [ORIGINAL [SETTING...]]`.

KIND is `house`, with the bot's name as SOURCE, or `file`, with its path. ORIGINAL is the path
that the file was copied from, or empty. A SETTING is a class's name or `KEY=VALUE`.
"""

import faulthandler
import os
import signal
import sys

from upcard.client.link import Link
from upcard.client.loading import LoadError, load_from_arguments


def main(*arguments: str) -> None:
    # A segfault, or the referee's signal at a timeout, prints where the bot was.
    faulthandler.enable(all_threads=False)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, all_threads=False)
    address, token = os.environ["UPCARD_ADDRESS"], os.environ["UPCARD_TOKEN"]
    try:
        Link(load_from_arguments(*arguments), address, token).play_launched()
    except (LoadError, ConnectionError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
