"""Install programs from conda-forge: `fetch_programs.py FOLDER PACKAGE…`."""

import asyncio
import sys
from pathlib import Path

import rattler


async def fetch(prefix, packages):
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(fetch(Path(sys.argv[1]).resolve(), sys.argv[2:]))
