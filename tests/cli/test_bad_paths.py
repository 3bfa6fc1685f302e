"""A path that a command cannot use is named, with the cause."""

from recalld_cli.ingesting import sending

CASES = [
    ("import", "gone.jsonl", "No such file"),
    ("import", "folder", "is a directory"),
    ("import", "file/x", "Not a directory"),
    ("export", "gone/x.jsonl", "cannot be written: No such file"),
    ("export", "folder", "is a directory"),
    ("export", "file/x", "cannot be written: Not a directory"),
    ("ingest", "gone.md", "no file or folder"),
    ("import", "x" * 300, "too long"),
]


def test_a_command_names_the_path_and_the_cause(shell):
    (shell.folder / "folder").mkdir()
    (shell.folder / "file").touch()
    for command, path, cause in CASES:
        done = shell.run(command, path)
        assert done.returncode, (command, path)
        assert path in done.stderr
        assert "Errno" not in done.stderr
        assert cause in done.stderr


def test_settings_that_cannot_be_read_are_named(shell, tmp_path):
    (tmp_path / "settings.json").mkdir()
    done = shell.run("uninstall", "claude-code", CLAUDE_CONFIG_DIR=str(tmp_path))
    assert done.stderr == f"recalld: {tmp_path / 'settings.json'} cannot be read: Is a directory.\n"


def test_ingesting_a_folder_that_cannot_be_read_fails(tmp_path, monkeypatch, capsys):
    def refuse(folder):
        raise PermissionError(13, "Permission denied")

    # No mode closes a folder to root, who may be running the tests.
    monkeypatch.setattr(type(tmp_path), "iterdir", refuse)
    assert not sending.ingest([tmp_path], [], None)
    assert "it cannot be read (Permission denied)" in capsys.readouterr().err
