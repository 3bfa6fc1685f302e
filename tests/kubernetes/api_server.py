"""A real Kubernetes API server on loopback. It validates and admits objects, and has no nodes to run them on."""

import json
import os
import secrets
import ssl
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import httpx2
import trustme

from tests.support.cluster import Process, free_ports
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools/kubernetes/bin"
CHART = ROOT / "deploy/helm/recalld"


class Kubernetes:
    def __init__(self, http, folder):
        self.http = http
        self._environment = {"PATH": os.defpath, "HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}

    def helm(self, *arguments):
        return subprocess.run([TOOLS / "helm", *arguments], env=self._environment, capture_output=True, text=True)

    def install(self, namespace, *options):
        """Install or upgrade. Hooks are left out, since no node would run the job that Helm waits for."""
        done = self.helm("upgrade", "--install", "team", CHART, "--namespace", namespace, "--no-hooks", *options)
        assert (done.returncode, done.stderr) == (0, "")

    async def restricted_namespace(self):
        name = f"team-{secrets.token_hex(4)}"
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        made = await self.http.post("/api/v1/namespaces", json={"metadata": {"name": name, "labels": labels}})
        made.raise_for_status()
        # The controller that would make it does not run.
        await self.http.post(f"/api/v1/namespaces/{name}/serviceaccounts", json={"metadata": {"name": "default"}})
        return name

    async def objects(self, namespace, kind, group="api/v1"):
        listed = (await self.http.get(f"/{group}/namespaces/{namespace}/{kind}")).raise_for_status()
        return {item["metadata"]["name"]: item for item in listed.json()["items"]}

    async def admit_pod(self, namespace, spec):
        """Pod security is enforced on pods alone, so a workload's template has to be offered as one."""
        pod = {"metadata": {"generateName": "pod-"}, "spec": spec}
        return await self.http.post(f"/api/v1/namespaces/{namespace}/pods?dryRun=All&fieldValidation=Strict", json=pod)


@asynccontextmanager
async def running_api_server(folder):
    client_port, peer_port, port = free_ports(3)
    etcd_url, url, token = f"http://127.0.0.1:{client_port}", f"https://127.0.0.1:{port}", secrets.token_hex(16)
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    _write_kubeconfig(folder, url, token)
    flags = {
        "etcd": {
            "data-dir": folder / "etcd",
            "listen-client-urls": etcd_url,
            "advertise-client-urls": etcd_url,
            "listen-peer-urls": f"http://127.0.0.1:{peer_port}",
        },
        "kube-apiserver": {
            "etcd-servers": etcd_url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "tls-cert-file": folder / "cert.pem",
            "tls-private-key-file": folder / "key.pem",
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": url,
            "service-account-key-file": folder / "key.pem",
            "service-account-signing-key-file": folder / "key.pem",
            "service-cluster-ip-range": "10.96.0.0/16",
        },
    }
    async with AsyncExitStack() as stack:
        for name, options in flags.items():
            command = [TOOLS / name, *(f"--{flag}={value}" for flag, value in options.items())]
            server = Process(command, {}, folder / f"{name}.log").start()
            stack.push_async_callback(server.kill)
        trust = ssl.create_default_context(cafile=folder / "ca.pem")
        headers = {"Authorization": f"Bearer {token}"}
        http = httpx2.AsyncClient(base_url=url, verify=trust, headers=headers, trust_env=False, timeout=60)
        stack.push_async_callback(http.aclose)

        async def is_ready():
            assert server.popen.poll() is None, server.log.read_text()
            with suppress(httpx2.TransportError):
                return (await http.get("/readyz")).is_success

        await eventually(is_ready)
        yield Kubernetes(http, folder)


def _write_kubeconfig(folder, url, token):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(folder / "ca.pem")}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").touch(mode=0o600)
    (folder / "kubeconfig").write_text(json.dumps(config))
