import io
import re
import stat
import tarfile
import unicodedata
import zipfile

import pytest

from tests.support.submissions import BOT, notebook, write_files, zipped
from upcard_referee.bots.archives import ArchiveLimits
from upcard_referee.errors import InputError
from upcard_referee.submissions.unpack import unpack_bot


@pytest.fixture
def unpack(tmp_path):
    def unpack(name, content, **limits):
        write_files(tmp_path, {name: content})
        return unpack_bot(tmp_path / name, tmp_path / "a" / "b", ArchiveLimits(**limits))

    return unpack


def tarred(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content, kind in members:
            info = tarfile.TarInfo(name)
            info.type, info.mode = kind, 0o4755
            if kind == tarfile.REGTYPE:
                info.size = len(content)
            else:
                info.linkname = content
            archive.addfile(info, io.BytesIO(content.encode()))
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["../x.py", "a/../../x.py", "..\\x.py", "C:/x.py", "{}/x.py"])
@pytest.mark.parametrize("suffix", ["zip", "tgz"])
def test_a_path_that_leads_out_of_an_archive_is_refused(unpack, tmp_path, name, suffix):
    name = name.format(tmp_path)
    content = zipped({name: BOT}) if suffix == "zip" else tarred((name, BOT, tarfile.REGTYPE))
    with pytest.raises(InputError, match="leads out of the archive"):
        unpack(f"bot.{suffix}", content)
    assert not list(tmp_path.rglob("x.py"))


def test_links_are_left_out_and_only_the_executable_bit_is_kept(unpack, tmp_path):
    link, hard = ("out", str(tmp_path), tarfile.SYMTYPE), ("copy", "bot.tgz", tarfile.LNKTYPE)
    files = ("./bot.py", BOT, tarfile.REGTYPE), ("out/x.txt", "", tarfile.REGTYPE)
    found = unpack("bot.tgz", tarred(link, hard, *files))
    assert found.left_out == ("out (a link)", "copy (a link)")
    assert not (tmp_path / "x.txt").exists()
    assert stat.S_IMODE((found.path / "bot.py").stat().st_mode) in (0o755, 0o666)


@pytest.mark.parametrize(
    ("content", "limits", "words"),
    [
        (zipped({"bot.py": b"0" * 3_000_000}), {"bytes": 2**21}, "limit of 2 MiB"),
        (zipped({f"{n}/x": "" for n in range(6)}), {"files": 10}, "limit of 10 files"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"bot.py": BOT})})}), {"depth": 2}, "2 deep"),
        (
            zipped({f"{n}.zip": zipped({"x": b"0" * 800_000}) for n in range(3)}),
            {"bytes": 2**21},
            "limit of 2 MiB",
        ),
        (zipped({"a/" * 40 + "bot.py": BOT}), {}, "is too long"),
        (zipped({"bot.py": BOT * 9})[:-30], {}, "is damaged"),
        (zipped({"a": "", "a/bot.py": BOT}), {}, "Cannot unpack"),
    ],
    ids=["size", "count", "nesting", "sum of sizes", "path", "cut off", "clash"],
)
def test_an_archive_past_a_limit_is_refused_with_the_cause(unpack, content, limits, words):
    with pytest.raises(InputError, match=words):
        unpack("bot.zip", content, **limits)


def test_a_zip_that_understates_a_size_is_refused(unpack):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("bot.py", b"0" * 1_000_000)
        archive.infolist()[0].file_size = 10
    with pytest.raises(InputError, match="is damaged"):
        unpack("bot.zip", buffer.getvalue())


def test_data_files_stay_beside_the_code_and_a_data_archive_stays_packed(unpack):
    model = zipped({"bot.py": "not this one"})
    found = unpack("hw.zip", zipped({"hw\\src\\gin.py": BOT, "hw\\data\\model.zip": model}))
    assert (found.path / "bot.toml").read_text() == 'script = "src/gin.py"\n'
    assert (found.path / "data" / "model.zip").read_bytes() == model


def test_a_bot_that_imports_its_own_package_is_imported_from_above_it(tmp_path):
    files = {"src/mybot/bot.py": f"from mybot import odds\n{BOT}", "src/mybot/odds.py": ""}
    found = unpack_bot(write_files(tmp_path / "repo", files), tmp_path / "copy")
    assert (found.main, found.path) == ("src/mybot/bot.py", tmp_path / "copy" / "src")
    assert (found.path / "upcard_main.py").read_text() == "from mybot.bot import Mine\n"


@pytest.mark.parametrize(
    ("files", "main", "passed_over"),
    [
        (["mybot/bot.py", "old/bot.py"], "mybot/bot.py", ["old/bot.py"]),
        (["bot.py", "old/bot.py", "test_bot.py"], "bot.py", ["old/bot.py"]),
        (["bot.py", "bot_final.py"], "bot.py", ["bot_final.py"]),
        (["bot.py", "hw.ipynb", "final.zip"], "bot.py", ["hw.ipynb", "final.zip"]),
        (["hw.py", "hw.ipynb", ".ipynb_checkpoints/hw.ipynb"], "hw.py", ["hw.ipynb"]),
    ],
)
def test_another_bot_that_is_passed_over_is_named(tmp_path, files, main, passed_over):
    contents = {"py": BOT, "ipynb": notebook(BOT), "zip": zipped({"gin.py": BOT})}
    write_files(tmp_path / "hw", {name: contents[name.rpartition(".")[2]] for name in files})
    found = unpack_bot(tmp_path / "hw", tmp_path / "copy")
    assert (found.main, list(found.passed_over)) == (main, passed_over)
    assert found.remark == f"{main} plays, and not {', '.join(passed_over)}."


def test_a_module_that_the_bot_imports_is_not_passed_over(unpack):
    files = {"bot.py": f"import sparring\n{BOT}", "sparring.py": BOT.replace("Mine", "Other")}
    assert unpack("hw.zip", zipped(files)).remark == ""


def test_a_script_and_a_notebook_with_different_bots_are_both_named(unpack):
    files = {"rival.py": BOT.replace("Mine", "Rival"), "hw.ipynb": notebook(BOT)}
    with pytest.raises(InputError, match=r"hw/hw\.ipynb, hw/rival\.py"):
        unpack("hw.zip", zipped(files))


@pytest.mark.parametrize(
    ("name", "encoding", "system"),
    [("re\u0301glages.json", "utf-8", 3), ("réglages.json", "cp850", 0)],
)
def test_a_name_in_a_zip_opens_as_it_was_typed(unpack, name, encoding, system):
    raw = name.encode(encoding)
    content = zipped({"bot.py": BOT, "x" * len(raw): "1"}).replace(b"x" * len(raw), raw)
    content = re.sub(rb"(PK\x01\x02.).", lambda header: header[1] + bytes([system]), content)
    assert (unpack("hw.zip", content).path / unicodedata.normalize("NFC", name)).read_text() == "1"


def test_a_tar_with_a_huge_header_is_refused(unpack):
    with pytest.raises(InputError, match="is damaged"):
        unpack("bot.tgz", tarred(("x" * 3_000_000, "", tarfile.REGTYPE)))


def test_a_file_in_an_archive_is_named_by_a_path_that_its_author_knows(unpack):
    inner = zipped({"hw/gin.py": BOT, "report.pdf": ""})
    found = unpack("hw.zip", zipped({"final.zip": inner}))
    assert found.main == "hw.zip/final.zip/hw/gin.py"
    assert found.left_out == ("hw.zip/final.zip/report.pdf",)
