"""Time the plugin's hooks, from process start to exit, against a bare start of curl.

python -m benchmarks.hooks [--facts 10000] [--rules 200] [--rounds 200]
"""

import argparse
import json
import random
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.harness import RECALLD, Installation, McpClient, percentile, scratch_installation, spread

SERVICES = ("billing", "search", "checkout", "mailer", "gateway", "ledger", "catalog", "shipping", "reports", "login")
PARTS = ("queue", "cache", "database", "worker", "scheduler", "proxy", "bucket", "dashboard", "exporter", "webhook")
CLAIMS = ("listens on port {}", "retries after {} ms", "keeps {} entries", "is owned by team {}", "runs on node {}")
# The floor: a curl that starts, and does nothing.
BARE_CURL = ("curl", "-q", "--silent", "file:///dev/null")
PROMPTS_A_SESSION = 25
LIMITS = {"prompt hook": 4, "tool hook": 2}


def fill(agent: McpClient, facts: int, rules: int, chance: random.Random) -> None:
    for number in range(facts):
        claim = chance.choice(CLAIMS).format(chance.randrange(10_000))
        agent.call("fact_add", content=f"The {chance.choice(SERVICES)} {chance.choice(PARTS)} {number} {claim}.")
    for number in range(rules):
        tests, effect = (
            ([], "inform"),
            ([{"field": "path", "op": "glob", "value": f"module{number}/**"}], "inform"),
            ([{"field": "input", "op": "regex", "value": rf"drop\s+table\s+t{number}\b"}], "deny"),
            ([{"field": "prompt", "op": "contains", "value": f"release {number}"}], "inform"),
        )[number % 4]
        text = f"Standing order {number}: check the {chance.choice(PARTS)} first."
        agent.call("create_rule", text=text, slug=f"order-{number}", conditions=tests, effect=effect, force=True)
    agent.call("add_atom_group", name="terse")
    agent.call("add_voice_atom", text="Write short sentences.", groups=["terse"])
    agent.call("add_register", group="terse")


class Hooks:
    """Runs the commands in the hooks.json that `recalld install` leaves."""

    def __init__(self, installation: Installation, folder: Path) -> None:
        scratch = {"CLAUDE_CONFIG_DIR": str(installation.root / "claude"), "CLAUDE_PROJECT_DIR": str(folder)}
        self._environment = installation.environment | scratch
        self._folder = folder
        self.session = ""
        subprocess.run([*RECALLD, "install", "claude-code", "--no-allow-tools"], env=self._environment, check=True)
        self._plugin = installation.home / "plugins/claude-code/claude-code"
        self._entries = json.loads((self._plugin / "hooks/hooks.json").read_bytes())["hooks"]

    def send(self, name: str, **fields: Any) -> tuple[float, str]:
        entry = self._entries[name][0]["hooks"][0]
        arguments = [word.replace("${CLAUDE_PLUGIN_ROOT}", str(self._plugin)) for word in entry["args"]]
        event = {"hook_event_name": name, "session_id": self.session, "cwd": str(self._folder), **fields}
        return self.time(entry["command"], *arguments, data=json.dumps(event).encode())

    def time(self, *command: str, data: bytes = b"") -> tuple[float, str]:
        started = time.perf_counter()
        output = subprocess.check_output(command, input=data, env=self._environment)
        return (time.perf_counter() - started) * 1000, output.decode()


def measure(hooks: Hooks, rounds: int, chance: random.Random) -> dict[str, list[float]]:
    """The three take turns, so that a busy moment falls on all alike. No prompt or call comes twice."""
    times = defaultdict(list)
    for number in range(rounds):
        if number % PROMPTS_A_SESSION == 0:
            hooks.session = f"session-{number}"
            hooks.send("SessionStart", source="startup")
        times["bare curl"].append(hooks.time(*BARE_CURL)[0])
        prompt = f"Why is the {chance.choice(SERVICES)} {chance.choice(PARTS)} {number} slow, and what is its port?"
        elapsed, notice = hooks.send("UserPromptSubmit", prompt=prompt)
        times["prompt hook"].append(elapsed)
        call = {"tool_name": "Bash", "tool_input": {"command": f"make test-{number}"}, "tool_use_id": str(number)}
        elapsed, decision = hooks.send("PreToolUse", **call)
        times["tool hook"].append(elapsed)
        if "Rules: " not in notice or "Voice: " not in notice or decision:
            raise RuntimeError(f"A hook did not do its whole job: {notice} {decision}")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("facts", 10_000), ("rules", 200), ("rounds", 200)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, chance = parser.parse_args(), random.Random(1)
    with scratch_installation() as installation:
        with installation.agent("shop") as agent:
            fill(agent, options.facts, options.rules, chance)
        times = measure(Hooks(installation, installation.root / "shop"), options.rounds, chance)
    floor = percentile(times["bare curl"], 50)
    print(f"{options.facts:,} facts, {options.rules} rules, {options.rounds} rounds")
    for name, values in times.items():
        ratio = f"   {percentile(values, 50) / floor:.2f} times curl (limit {LIMITS[name]})" if name in LIMITS else ""
        print(f"{name:<12} {spread(values)}{ratio}")


if __name__ == "__main__":
    main()
