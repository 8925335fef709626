from tests.support.bot_files import write
from upcard_referee.bots.files import files_to_upload, largest_files
from upcard_referee.bots.program import folder_program
from upcard_referee.bots.spec import parse_bot


def as_received(given, tmp_path):
    entry = parse_bot(given, tmp_path)
    files = files_to_upload(entry, write(tmp_path, {"scratch/": ""}) / "scratch")
    folder = write(tmp_path / "arena", {name: path.read_bytes() for name, path in files.items()})
    return set(files), folder_program(parse_bot(str(folder)), folder)


def test_a_file_keeps_its_name_and_its_parameters(tmp_path):
    write(tmp_path, {"my bot.py": "import odds; open('logs/x')", "odds.py": "", "logs/": ""})
    names, program = as_received('my bot.py:Bold,motto="é\\"', tmp_path)
    assert names == {"my bot.py", "odds.py", "bot.toml"}
    assert program.script == "my bot.py"
    assert program.client_arguments()[3:] == ["Bold", 'motto="é\\"']


def test_parameters_join_those_of_a_folders_own_bot_toml(tmp_path):
    write(tmp_path, {"me/bot.toml": "command = 'x'\r\nparameters = 'a=1,b=2'".encode("utf-16")})
    _, program = as_received("me:b=3", tmp_path)
    assert (program.command, program.configured.params) == (("x",), (("a", "1"), ("b", "3")))


def test_the_largest_files_are_named_first(tmp_path):
    sizes = {"big.pt": 3 << 19, **{f"{n}.txt": n for n in range(9)}}
    write(tmp_path, {name: bytes(size) for name, size in sizes.items()})
    said = largest_files({name: tmp_path / name for name in sizes})
    assert said.startswith("Its largest files are big.pt (1.5 MiB), 8.txt (8 bytes), 7.txt")
    assert "4.txt" not in said
