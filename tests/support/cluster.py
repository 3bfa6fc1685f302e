"""What Kubernetes gives a deployment, on loopback: pods with addresses, headless DNS and a load balancer.

Each pod is a real process on a 127.x address of its own, which needs Linux.
"""

import asyncio
import itertools
import random
import secrets
import signal
import socket
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import asyncpg
import psutil
from dnslib import QTYPE, RR, A
from dnslib.server import DNSLogger, DNSServer

from recalld_cli.local import downloads, postgres
from recalld_cli.local.launch import valkey_url
from recalld_cli.local.plan import postgres_plan, valkey_plan
from recalld_core.home import Home, default_cache
from tests.support.installation import RECALLD, Installation, clean_environment
from tests.support.waiting import eventually

# Below those that the system hands out, one of which it could give to another socket before ours is bound.
_PORTS = iter(random.sample(range(20_000, 32_000), 12_000))


def free_ports(count):
    return list(itertools.islice(filter(_is_free, _PORTS), count))


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


class Process:
    """A child of the tests, with the processes that it starts in turn."""

    def __init__(self, command, environment, log):
        self.command = command
        self.environment = environment
        self.log = log
        self.popen = None

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(self.command, env=self.environment, stdout=log, stderr=log, cwd="/")
        return self

    def signal_all(self, number):
        if self.popen.poll() is not None:
            return []
        family = [parent := psutil.Process(self.popen.pid), *parent.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)
        return family

    async def ended(self):
        return await asyncio.to_thread(self.popen.wait, 120)

    async def kill(self):
        self.signal_all(signal.SIGKILL)
        await self.ended()


class Pod(Process):
    def __init__(self, part, address, command, environment, log):
        super().__init__(command, environment, log)
        self.part = part
        self.address = address
        self.grpc = f"{address}:{environment['RECALLD_GRPC_PORT']}"
        self.is_ready = False
        self.is_deleted = False

    async def get(self, path, port="RECALLD_METRICS_PORT", seconds=30):
        """The status and text of an HTTP answer, or 0 if there is none."""
        with suppress(OSError, TimeoutError, IndexError):
            async with asyncio.timeout(seconds):
                reader, writer = await asyncio.open_connection(self.address, self.environment[port])
                try:
                    writer.write(f"GET {path} HTTP/1.0\r\n\r\n".encode())
                    answer = (await reader.read()).decode()
                finally:
                    writer.close()
                return int(answer.split()[1]), answer
        return 0, ""

    async def ready(self):
        async def check():
            assert self.popen.poll() is None, self.log.read_text()
            return self.is_ready and (await self.get("/readyz"))[0] == 200

        await eventually(check, 300)
        return self

    async def stop(self):
        self.popen.terminate()
        assert await self.ended() == 0, self.log.read_text()
        self.is_deleted = True


class Cluster(AsyncExitStack):
    """It can stand in for an Installation: `await new_user(cluster)`."""

    new_key = Installation.new_key
    operator_metadata = Installation.operator_metadata

    def __init__(self, root):
        super().__init__()
        self.home = Home(root)
        self.pods = []
        # The part behind each host name. Others are found by their first label.
        self.hosts = {}
        self.env = clean_environment()
        network = f"{random.randrange(64, 250)}.{random.randrange(250)}"
        self._addresses = (f"127.{network}.{n}" for n in itertools.count(2))
        self._database = postgres.Cluster(self.home)
        self.postgres_url = self._database.url

    async def __aenter__(self):
        self._prepare_stores()
        dns = DNSServer(self, "127.0.0.1", 0, logger=DNSLogger(logf=lambda _: None))
        dns.start_thread()
        self.callback(dns.stop)
        self.resolver = f"dns://127.0.0.1:{dns.server.server_address[1]}/"
        port, grpc_port, metrics_port = map(str, free_ports(3))
        self.settings = {
            "RECALLD_POSTGRES_URL": self.postgres_url,
            "RECALLD_REDIS_URL": valkey_url(self.home),
            "RECALLD_SERVICE_KEY": secrets.token_hex(24),
            "RECALLD_SERVICE_ADDRESS": f"{self.resolver}{{service}}.recalld.test.:{grpc_port}",
            "RECALLD_PORT": port,
            "RECALLD_GRPC_PORT": grpc_port,
            "RECALLD_METRICS_PORT": metrics_port,
            "RECALLD_LOG_FORMAT": "json",
        }
        self.home.service_key.write_text(self.settings["RECALLD_SERVICE_KEY"])
        self._turns = itertools.count()
        balancer = await asyncio.start_server(self._balance, "127.0.0.1", 0)
        self.callback(balancer.close)
        self.url = f"http://127.0.0.1:{balancer.sockets[0].getsockname()[1]}"
        return self

    @property
    def grpc(self):
        return next(pod.grpc for pod in self.replicas("gateway") if pod.is_ready)

    def replicas(self, part):
        return [pod for pod in self.pods if pod.part in (part, "all") and pod.popen.poll() is None]

    def add(self, part, **settings):
        return self.run(part, [RECALLD, "serve", part], self.settings | settings)

    def run(self, part, command, settings):
        address = next(self._addresses)
        home = self.home.root / f"{part}-{address}"
        home.mkdir()
        environment = clean_environment(**settings, RECALLD_HOST=address, RECALLD_HOME=str(home))
        pod = Pod(part, address, command, environment, home / "log").start()
        self.pods.append(pod)
        self.push_async_callback(pod.kill)
        self.callback(asyncio.create_task(self._probe(pod)).cancel)
        return pod

    async def all_ready(self):
        await asyncio.gather(*(pod.ready() for pod in self.pods if pod.popen.returncode is None))

    def start_postgres(self):
        self._database.clear_stale_locks()
        self.postgres.start()

    async def stop_postgres(self):
        if self.postgres.popen and self.postgres.popen.poll() is None:
            self.postgres.signal_all(signal.SIGCONT)
            self.postgres.popen.send_signal(signal.SIGINT)
            await self.postgres.ended()

    async def revive_postgres(self):
        """After a kill, it refuses to start until the last of its old processes has gone."""

        async def answers():
            if not self.postgres.popen or self.postgres.popen.poll() is not None:
                self.start_postgres()
            with suppress(OSError, asyncpg.PostgresError):
                async with self.connection():
                    return True

        await eventually(answers)

    @asynccontextmanager
    async def connection(self):
        connection = await asyncpg.connect(self.postgres_url)
        try:
            yield connection
        finally:
            connection.terminate()

    def resolve(self, request, handler):
        """Answer a DNS query with the addresses of a part's pods, ready or not."""
        name, reply = request.q.qname, request.reply()
        part = self.hosts.get(str(name).rstrip("."), str(name).partition(".")[0])
        for pod in self.pods:
            if pod.part == part and not pod.is_deleted and request.q.qtype == QTYPE.A:
                reply.add_answer(RR(name, rdata=A(pod.address)))
        return reply

    def _prepare_stores(self):
        home = self.home
        for folder in (home.run, home.postgres, self._database.sockets, home.logs):
            folder.mkdir(mode=0o700, exist_ok=True)
        self.postgres_programs = downloads.programs_of("postgresql", postgres.NEW_HOME_MAJOR, default_cache())
        valkey_programs = downloads.programs_of("valkey-server", downloads.VALKEY_MAJOR, default_cache())
        with (home.root / "lock").open("w") as lock:
            self._database.create(self.postgres_programs, lock.fileno())
        plan = postgres_plan(home, self.postgres_programs, pool_size=12) | valkey_plan(home, valkey_programs)
        self.postgres = Process(**plan["postgres"], log=home.logs / "postgres.log")
        self.push_async_callback(self.stop_postgres)
        self.valkey = Process(**plan["valkey"], log=home.logs / "valkey.log").start()
        self.push_async_callback(self.valkey.kill)

    async def _probe(self, pod):
        while True:
            pod.is_ready = pod.popen.poll() is None and (await pod.get("/readyz", seconds=5))[0] == 200
            await asyncio.sleep(0.5)

    async def _balance(self, reader, writer):
        """Pass a connection to a ready gateway. As with a Service, an open connection stays where it is."""
        with suppress(OSError, ZeroDivisionError):
            ready = [pod for pod in self.replicas("gateway") if pod.is_ready]
            pod = ready[next(self._turns) % len(ready)]
            far_reader, far_writer = await asyncio.open_connection(pod.address, pod.environment["RECALLD_PORT"])
            await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))
        writer.close()


async def _pipe(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
    writer.close()
