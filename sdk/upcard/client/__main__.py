"""What the referee runs for a Python bot: `house NAME`, or `file PATH [ORIGINAL]`."""

import faulthandler
import gc
import os
import signal
import sys
from pathlib import Path

from upcard.bots import house_bot
from upcard.client.link import Link
from upcard.client.loading import LoadError, load_bot


def main(kind: str, source: str, original: str = "") -> None:
    # A segfault, or the referee's signal at a timeout, prints where the bot was.
    faulthandler.enable(all_threads=False)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, all_threads=False)
    address, token = os.environ["UPCARD_ADDRESS"], os.environ["UPCARD_TOKEN"]
    try:
        if kind == "house":
            bot_class = house_bot(source)
            bot_class.setup()
        else:
            bot_class = load_bot(Path(source), Path(original or source))
        # Each batch makes thousands of short-lived objects, which the default would keep scanning.
        gc.freeze()
        gc.set_threshold(20_000)
        Link(bot_class, address, token).play_launched()
    except (LoadError, ConnectionError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
