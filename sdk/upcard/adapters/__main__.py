"""The entry point that the referee runs: `lines TABLES COMMAND...` or `eaai CLASS COMMAND...`."""

import sys

import upcard
from upcard.adapters.child import Child
from upcard.adapters.eaai import EaaiBot
from upcard.adapters.lines import HELLO, LinesBot


def main(protocol: str, argument: str, *command: str) -> None:
    bot: type[upcard.Bot]
    if protocol == "lines":
        bot, tables = LinesBot, int(argument)
        child = LinesBot.child = Child(command, HELLO)
    else:
        # Many EAAI entries keep their hand in static fields, so a JVM plays one game at a time.
        bot, tables = EaaiBot, 1
        child = EaaiBot.child = Child([*command, "EaaiBridge", argument], "hello")
    try:
        upcard.connect(bot, tables=tables)
    except ConnectionError as error:
        child.kill()
        sys.exit(str(error))
    child.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
