import re
import subprocess

import pytest
import trustme
import yaml

from recalld_cli.hosting import PARTS
from recalld_core.settings import Settings
from tests.kubernetes.api_server import CHART, ROOT, TOOLS, running_api_server
from tests.support.cluster import Cluster
from tests.support.installation import RECALLD, clean_environment
from tests.support.waiting import eventually

pytestmark = pytest.mark.kubernetes

PRODUCTION = ("--values", CHART / "values-production.yaml")


@pytest.fixture(scope="module")
async def kubernetes(tmp_path_factory):
    async with running_api_server(tmp_path_factory.mktemp("kubernetes")) as kubernetes:
        yield kubernetes


@pytest.fixture
async def namespace(kubernetes):
    return await kubernetes.restricted_namespace()


async def pod_templates(kubernetes, namespace):
    """Every workload's pod, by its component."""
    job = yaml.safe_load(kubernetes.helm("get", "hooks", "team", "--namespace", namespace).stdout)
    made = await kubernetes.http.post(f"/apis/batch/v1/namespaces/{namespace}/jobs?fieldValidation=Strict", json=job)
    workloads = [made.raise_for_status().json()]
    for kind in ("deployments", "statefulsets"):
        workloads += (await kubernetes.objects(namespace, kind, "apis/apps/v1")).values()
    for workload in workloads:
        for claim in workload["spec"].get("volumeClaimTemplates", []):
            volume = {"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": "claim"}}
            workload["spec"]["template"]["spec"]["volumes"].append(volume)
    templates = [workload["spec"]["template"] for workload in workloads]
    return {template["metadata"]["labels"]["app.kubernetes.io/component"]: template for template in templates}


@pytest.mark.parametrize(
    ("options", "stores"), [((), {"postgres", "valkey"}), (PRODUCTION, set())], ids=["trial", "team"]
)
async def test_every_pod_is_admitted_at_the_restricted_level(kubernetes, namespace, options, stores):
    kubernetes.install(namespace, *options)

    templates = await pod_templates(kubernetes, namespace)

    assert templates.keys() == {*PARTS, "migration", *stores}
    for template in templates.values():
        admitted = await kubernetes.admit_pod(namespace, template["spec"])
        assert admitted.status_code == 201, admitted.text
        del template["spec"]["containers"][0]["securityContext"]["capabilities"]
        assert "violates PodSecurity" in (await kubernetes.admit_pod(namespace, template["spec"])).text


async def test_a_team_gets_autoscaling_budgets_policies_and_an_ingress(kubernetes, namespace):
    kubernetes.install(namespace, *PRODUCTION)

    async def names(kind, group):
        return {
            name.removeprefix("team-recalld-") for name in await kubernetes.objects(namespace, kind, f"apis/{group}")
        }

    assert await names("horizontalpodautoscalers", "autoscaling/v2") == {"gateway", "index"}
    assert await names("poddisruptionbudgets", "policy/v1") == set(PARTS)
    assert await names("networkpolicies", "networking.k8s.io/v1") == {"inside", "gateway"}
    assert await names("ingresses", "networking.k8s.io/v1") == {"gateway"}


async def test_an_upgrade_keeps_the_generated_secrets(kubernetes, namespace):
    kubernetes.install(namespace)
    before = (await kubernetes.objects(namespace, "secrets"))["team-recalld"]["data"]

    kubernetes.install(namespace, "--set", "parts.memory.replicas=2")

    assert (await kubernetes.objects(namespace, "secrets"))["team-recalld"]["data"] == before


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ("parts.memroy.replicas=2", "memroy"),
        ("defaults.replicas=0", "replicas"),
        ("parts.index.replicas=2", "qdrant.url"),
    ],
)
def test_values_that_cannot_work_are_refused(kubernetes, mistake, named):
    refused = kubernetes.helm("template", CHART, "--set", mistake)
    assert refused.returncode
    assert named in refused.stderr


def image_variables():
    """What the Dockerfile sets, but for paths and addresses, which differ outside a container."""
    variables = dict(re.findall(r"^    (RECALLD_\w+)=(\S+)", (ROOT / "deploy/Dockerfile").read_text(), re.MULTILINE))
    return {name: variables[name] for name in ("RECALLD_LOG_FORMAT", "RECALLD_METRICS_PORT")}


async def test_the_charts_own_commands_and_variables_run_the_main_job(
    kubernetes, namespace, tmp_path_factory, new_user
):
    root, authority = tmp_path_factory.mktemp("pods"), trustme.CA()
    domain = f"{namespace}.svc.cluster.local"
    issued = authority.issue_cert(f"*.{domain}")
    for name, pem in {
        "ca.crt": authority.cert_pem,
        "tls.key": issued.private_key_pem,
        "tls.crt": issued.cert_chain_pems[0],
    }.items():
        pem.write_to_path(root / name)

    async with Cluster(root) as cluster:
        await cluster.revive_postgres()
        settings = cluster.settings
        secret = {name: settings[name] for name in ("RECALLD_SERVICE_KEY", "RECALLD_POSTGRES_URL", "RECALLD_REDIS_URL")}
        ports = {"http": "RECALLD_PORT", "grpc": "RECALLD_GRPC_PORT", "metrics": "RECALLD_METRICS_PORT"}
        values = [f"ports.{name}={settings[variable]}" for name, variable in ports.items()]
        values += ["existingSecret=stores", "tls.secretName=tls", "env.RECALLD_CALL_TIMEOUT=60", "drainDelay=0"]
        kubernetes.install(namespace, "--set", ",".join(values))
        templates = await pod_templates(kubernetes, namespace)

        def launch_of(component):
            """The command and variables, with the volume and the DNS server where this machine has them."""
            [container] = templates[component]["spec"]["containers"]
            assert (container["command"], container["envFrom"]) == (["recalld"], [{"secretRef": {"name": "stores"}}])
            own = {each["name"]: each.get("value", "") for each in container["env"]}
            assert {name.removeprefix("RECALLD_").lower() for name in own} <= Settings.model_fields.keys()
            own = {name: v.replace("dns:///", cluster.resolver).replace("/tls/", f"{root}/") for name, v in own.items()}
            return [RECALLD, *container["args"]], image_variables() | secret | own

        command, variables = launch_of("migration")
        subprocess.run(command, env=clean_environment(RECALLD_HOME=str(root), **variables), check=True)
        for name, service in (await kubernetes.objects(namespace, "services")).items():
            selector = service["spec"]["selector"].items()
            [part] = [part for part, pod in templates.items() if selector <= pod["metadata"]["labels"].items()]
            cluster.hosts[f"{name}.{domain}"] = part
        pods = {part: cluster.run(part, *launch_of(part)) for part in PARTS}
        await cluster.all_ready()
        for part, pod in pods.items():
            [container] = templates[part]["spec"]["containers"]
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                request = container[probe]["httpGet"]
                assert (await pod.get(request["path"], ports[request["port"]]))[0] == 200

        async def new_key(account, read_only):
            command = [RECALLD, "keys", "create", "laptop", "--account", account]
            return subprocess.check_output(command, env=pods["gateway"].environment, text=True).strip()

        cluster.new_key = new_key
        agent = await (await new_user(cluster)).agent()
        fact = await agent.remember("The staging database listens on port 6433.")

        await eventually(lambda: agent.recalled("how do I reach staging?"))
        assert await agent.recalled("how do I reach staging?") == [fact]
        for tool in ("list_topics", "read_rules", "list_registers", "list_knowledge"):
            await agent.call(tool)


def test_the_compose_file_and_the_workflow_are_valid():
    secrets = {"POSTGRES_PASSWORD": "one", "RECALLD_SERVICE_KEY": "two"}
    compose = [TOOLS / "docker-compose", "--file", ROOT / "deploy/compose.yaml", "config"]
    variables = yaml.safe_load(subprocess.check_output(compose, env=secrets))["services"]["recalld"]["environment"]

    assert {name.removeprefix("RECALLD_").lower() for name in variables} <= Settings.model_fields.keys()
    subprocess.run([TOOLS / "actionlint"], cwd=ROOT, check=True)


def test_the_migration_job_gets_the_operators_variables(kubernetes):
    job = kubernetes.helm("template", CHART, "--set", "env.PGSSLMODE=require", "-s", "templates/migration.yaml").stdout
    [container] = yaml.safe_load(job)["spec"]["template"]["spec"]["containers"]
    assert {entry["name"]: entry["value"] for entry in container["env"]} == {
        "PGSSLMODE": "require",
        "RECALLD_POSTGRES_WAIT": "240",
    }


@pytest.mark.parametrize("file", ["deploy/compose.yaml", ".github/workflows/ci.yml"])
def test_qdrant_is_pinned_to_the_release_of_its_client(file):
    [release] = re.findall(r"qdrant/qdrant:.*v(\d+\.\d+\.)", (ROOT / file).read_text())
    assert f"qdrant-client=={release}" in (ROOT / "requirements.lock").read_text()
