"""The referee's fixed limits. docs/fairness.md lists them for users."""

KIB = 1024
MIB = 1024 * KIB

NAME_LENGTH = 64
BOTS = 256
JOBS = 256
PAIRINGS = 50_000
GAMES_PER_PAIRING = 10_000_000
SETTINGS_FILE_BYTES = 64 * KIB
BOT_FOLDER_BYTES = 1024 * MIB
BOT_FOLDER_FILES = 20_000
PARAMETERS_LENGTH = 2000
REQUIREMENTS = 500
INSTALL_SECONDS = 1800
NOTEBOOK_SECONDS = 180
NOTEBOOK_SAVING_SECONDS = 60
"""How much longer its process may take, for its remaining cells and to save the bot."""

MESSAGE_BYTES = 1 * MIB
REQUESTS_PER_BATCH = 256
TABLES = 4096
HANDSHAKE_SECONDS = 5.0
WAITING_HANDSHAKES = 256
IDLE_MESSAGES = 1000
"""Messages that answer nothing, beyond one for each batch, before a stream counts as a flood."""

OUTPUT_BYTES = 8 * KIB
OUTPUT_FILE_BYTES = 16 * MIB
FAULT_MESSAGE_LENGTH = 300
NOTES_PER_GAME = 2000
"""For each seat."""

AWAY_SECONDS = 5.0
"""How long in one game a remote bot's clock stops for dropped links."""

SANDBOX_TASKS = 128
SANDBOX_OPEN_FILES = 256
SANDBOX_FILE_BYTES = 64 * MIB
SANDBOX_SCRATCH_BYTES = 128 * MIB
SANDBOX_COPIED_BYTES = 8 * MIB
