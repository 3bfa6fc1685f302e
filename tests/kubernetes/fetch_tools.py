"""Install the programs that check the deployment files, from conda-forge, into the folder that is named."""

import asyncio
import sys
from pathlib import Path

import rattler

PACKAGES = ["kubernetes-helm 4.*", "kubernetes-server 1.34.*", "etcd", "docker-compose", "actionlint"]


async def fetch(prefix):
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(fetch(Path(sys.argv[1]).resolve()))
