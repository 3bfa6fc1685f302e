"""Commands as a person runs them, and the processes behind a server."""

import json
import os
import subprocess
import time
from contextlib import suppress

import psutil

from recalld_core.home import default_cache
from tests.support.installation import RECALLD


class Shell:
    """Runs `recalld` in a folder. No command may show a traceback."""

    def __init__(self, env, folder):
        self.env = env
        self.folder = folder

    def run(self, *arguments, stdin="", **variables):
        done = subprocess.run(
            [RECALLD, *arguments],
            env=self.env | variables,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=900,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def output(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout

    def refusal(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    def call(self, tool, **arguments):
        return json.loads(self.output("call", tool, json.dumps(arguments)))

    def remember(self, text, *flags):
        return self.output("remember", text, *flags).splitlines()[0].split()[-1].rstrip(".")


def until(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "The condition never came true."
        time.sleep(0.01)
    return result


def family(pids):
    """These processes and all their descendants."""
    found = set()
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            found |= {psutil.Process(pid), *psutil.Process(pid).children(recursive=True)}
    return found


def alive(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if lives(process)]


def kill(processes):
    """kill -9, oldest first, so that the supervisor restarts nothing."""
    for process in sorted(processes, key=lambda process: (process.create_time(), process.pid)):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: not alive(processes))


def cache_with(folder, *shared):
    """A cache that holds only some of the real one, which an earlier start has filled."""
    for pattern in shared:
        [source] = default_cache().glob(pattern)
        link = folder / source.relative_to(default_cache())
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(source)
    return os.fspath(folder)
