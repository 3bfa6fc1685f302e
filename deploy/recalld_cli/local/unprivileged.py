"""Run a Postgres program for root, whom it refuses: `unprivileged.py FOLDER... -- COMMAND...`.

The program must write to the folders, which lie inside others that root alone may enter and that stay closed.
So it runs as `nobody` with one capability that lets it pass through. Where the kernel grants none, it runs in a
user namespace in which root goes by that name. Standard library only.
"""

import ctypes
import os
import pwd
import sys
from pathlib import Path

# From linux/capability.h, prctl.h, securebits.h and sched.h.
_CAPABILITY_VERSION = 0x20080522
_CAP_DAC_OVERRIDE = 1
_CAP_DAC_READ_SEARCH = 2
_PR_SET_SECUREBITS = 28
_PR_SET_NO_NEW_PRIVS = 38
_PR_CAP_AMBIENT = 47
_PR_CAP_AMBIENT_RAISE = 2
_SECBIT_NO_SETUID_FIXUP = 4
_CLONE_NEWUSER = 0x10000000

_REFUSAL = (
    "Postgres does not run as root, and this system lets no other user into root's folders ({cause}). "
    "Run recalld as a plain user, or set RECALLD_POSTGRES_URL to a Postgres of your own."
)


def _libc(function: str, *arguments: object) -> None:
    words = [ctypes.c_ulong(argument) if isinstance(argument, int) else argument for argument in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*words):
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")


def _hand_over(folders: list[Path], uid: int, gid: int) -> None:
    for folder in folders:
        if folder.stat().st_uid != uid:
            # The folder itself goes last, so an interrupted change is taken up again.
            for path in (*folder.rglob("*"), folder):
                os.chown(path, uid, gid, follow_symlinks=False)


def _become_with_capability(user: pwd.struct_passwd, folders: list[Path]) -> None:
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _libc("capget", header, sets)
    permitted, inheritable = 1, 2
    # Containers usually withhold the narrower of the two.
    capability = _CAP_DAC_READ_SEARCH if sets[permitted] >> _CAP_DAC_READ_SEARCH & 1 else _CAP_DAC_OVERRIDE
    sets[inheritable] = 1 << capability
    _libc("capset", header, sets)
    _libc("prctl", _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, capability, 0, 0)
    # Otherwise setuid() drops the capability, and access() ignores it.
    _libc("prctl", _PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP, 0, 0, 0)
    _libc("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _hand_over(folders, user.pw_uid, user.pw_gid)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


def _become_in_namespace(user: pwd.struct_passwd, folders: list[Path]) -> None:
    gid = os.getegid()
    _hand_over(folders, 0, gid)
    _libc("unshare", _CLONE_NEWUSER)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user.pw_uid} 0 1")
    Path("/proc/self/gid_map").write_text(f"{user.pw_gid} {gid} 1")


def main(arguments: list[str]) -> None:
    divide = arguments.index("--")
    folders, command = [Path(name) for name in arguments[:divide]], arguments[divide + 1 :]
    if sys.platform != "linux":
        sys.exit(_REFUSAL.format(cause="that takes Linux"))
    causes = []
    for become in (_become_with_capability, _become_in_namespace):
        try:
            become(pwd.getpwnam("nobody"), folders)
        except (OSError, KeyError) as error:
            causes.append(str(error))
        else:
            os.execv(command[0], command)
    sys.exit(_REFUSAL.format(cause="; ".join(causes)))


if __name__ == "__main__":
    main(sys.argv[1:])
