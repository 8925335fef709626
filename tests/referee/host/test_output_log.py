from upcard_referee import limits
from upcard_referee.host.bot_process import OutputLog
from upcard_referee.host.launcher import log_path


def test_two_processes_share_a_file_by_whole_lines(tmp_path):
    one, other = OutputLog(tmp_path / "a.log"), OutputLog(tmp_path / "a.log")
    one.write(b"first ")
    other.write(b"second\nunfinished")
    one.write(b"line\n")
    other.close()
    assert (tmp_path / "a.log").read_text() == "second\nfirst line\nunfinished\n"


def test_the_limit_holds_over_all_processes_and_the_file_says_so_once(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "OUTPUT_FILE_BYTES", 50_000)
    for _ in range(3):
        log = OutputLog(tmp_path / "a.log")
        for _ in range(100):
            log.write(b"x" * 1000)
        log.close()
    saved = (tmp_path / "a.log").read_text()
    assert len(saved) == 50_000
    assert saved.count("size limit") == 1


def test_a_file_that_cannot_be_written_only_ends_the_log(tmp_path):
    log = OutputLog(tmp_path / "gone" / "a.log")
    log.write(b"text\n")
    (tmp_path / "gone").mkdir()
    log.write(b"text\n")
    assert not list((tmp_path / "gone").iterdir())


def test_any_name_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    names = ["../up", "a/b", "a%2Fb", "mybot:hope=0.2", "CON", "Zoë", "𝔘" * 64]
    for name in names:
        log_path(tmp_path, name).touch()
    assert len(list(tmp_path.iterdir())) == len(names)
    assert log_path(tmp_path, "Zoë").name == "Zoë.log"
