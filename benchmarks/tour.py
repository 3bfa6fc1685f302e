"""One valid call of every tool, in an order that works. The benchmark times it, and tests bend it.

A `{name}` in an argument stands for a value: `n` and `text` are given, and the others are ids that earlier calls made.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    template: dict[str, Any] = field(default_factory=dict)
    # The name under which to keep a part of the result, and the dotted path to that part.
    keeps: tuple[str, str] | None = None

    def arguments(self, values: Mapping[str, str]) -> dict[str, Any]:
        return {name: _filled(value, values) for name, value in self.template.items()}

    def kept(self, result: Any) -> dict[str, str]:
        return (
            {self.keeps[0]: reduce(lambda part, key: part[key], self.keeps[1].split("."), result)} if self.keeps else {}
        )


def _filled(template: Any, values: Mapping[str, str]) -> Any:
    if isinstance(template, dict):
        return {name: _filled(value, values) for name, value in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    return template.format_map(values) if isinstance(template, str) else template


_KEY = {"namespace": "tour", "key": "key-{n}"}
_LINK = {"from": "{fact}", "to": "{document}", "type": "drawn_from"}
_CONDITIONS = {"tests": [{"type": "match", "field": "input", "op": "contains", "value": "push --force"}]}

MAKING = [
    Call("create_profile", {"name": "side-{n}", "dir": "/srv/side-{n}"}),
    Call("create_tag", {"name": "tag-{n}", "description": "{text}"}),
    Call("create_topic", {"title": "Topic {n}", "summary": "{text}"}, ("topic", "topic.id")),
    Call("add_persona_subject", {"name": "Team {n}", "summary": "{text}"}, ("contact", "subject.id")),
    Call("fact_add", {"content": "{text} ({n})"}, ("fact", "fact.id")),
    Call("fact_add", {"content": "Once, {text}", "subject": "{contact}"}, ("trait", "fact.id")),
    Call("fact_add", {"content": "Not so: {text}", "tags": ["tag-{n}"], "topicId": "{topic}"}, ("rival", "fact.id")),
    Call("fact_resolve", {"newId": "{rival}", "targetId": "{trait}", "outcome": "conflicts"}, ("conflict", "group")),
    Call("add_knowledge", {"title": "Note {n}", "content": "# Note\n\n{text}"}, ("document", "document.id")),
    Call("log_action", {"summary": "Did: {text}"}, ("action", "action.id")),
    Call("add_event", {"actionId": "{action}", "content": "{text}"}),
    Call("add_asset", {"kind": "skill", "name": "skill-{n}", "body": "{text}"}, ("asset", "asset.id")),
    Call("create_rule", {"text": "Rule {n}: {text}", "conditions": _CONDITIONS, "force": True}, ("rule", "rule.id")),
    Call("propose_rule", {"text": "Proposal {n}: {text}", "force": True}, ("proposal", "rule.id")),
    Call("add_atom_group", {"name": "voice-{n}"}, ("group", "group.id")),
    Call("add_atom_group", {"name": "spare-{n}"}, ("spare_group", "group.id")),
    Call(
        "add_voice_atom", {"text": "Be brief {n}.", "groups": ["{group}"], "status": "unverified"}, ("atom", "atom.id")
    ),
    Call("add_register", {"group": "{group}", "act": "pr_review"}, ("register", "register.id")),
    Call("kv_set", {**_KEY, "value": ["{text}"]}),
    Call("link", _LINK),
]

READING = [
    Call("recall", {"query": "{text}?"}),
    Call("fact_search", {"query": "Is it so that {text}"}),
    Call("search", {"query": "{text}"}),
    Call("fact_get", {"id": "{fact}"}),
    Call("fact_list"),
    Call("list_conflicts"),
    Call("get_persona", {"subject": "{contact}"}),
    Call("list_persona_subjects"),
    Call("read_rules", {"ids": ["{rule}", "{proposal}"]}),
    Call("get_atom_group", {"group": "{group}"}),
    Call("list_atom_groups"),
    Call("get_register", {"id": "{register}"}),
    Call("list_registers"),
    Call("get_resolved_voice", {"model": "unknown", "act": "pr_review"}),
    Call("get_voice_ask", {"act": "pr_review"}),
    Call("get_knowledge", {"id": "{document}"}),
    Call("get_knowledge_outline", {"id": "{document}"}),
    Call("get_knowledge_chunk", {"id": "{document}", "chunk": 0}),
    Call("list_knowledge"),
    Call("list_knowledge_tags"),
    Call("get_topic", {"id": "{topic}"}),
    Call("list_topics"),
    Call("current_topic"),
    Call("list_actions"),
    Call("list_actions", {"id": "{action}"}),
    Call("list_runs", {"assetId": "{asset}"}),
    # No tool makes a run: a hook does, when a session uses the skill.
    Call("get_run", {"id": "{run}"}),
    Call("get_asset", {"id": "{asset}"}),
    Call("list_assets"),
    Call("expand", {"id": "{fact}", "depth": 2}),
    Call("list_profiles"),
    Call("switch_profile", {"profile": "side-{n}"}),
    Call("list_tags"),
    Call("kv_get", _KEY),
    Call("kv_list", {"namespace": "tour"}),
    Call("kv_namespaces"),
]

CHANGING = [
    Call("fact_update", {"id": "{fact}", "content": "Edited {n}."}),
    Call("resolve_conflict", {"group": "{conflict}", "outcome": "promoted", "winner": "{rival}"}),
    Call("update_persona_subject", {"subject": "{contact}", "aliases": ["alias-{n}"]}),
    Call("update_persona_summary", {"subject": "{contact}", "summary": "Edited."}),
    Call("update_rule", {"id": "{rule}", "title": "Edited {n}"}),
    Call("resolve_rule_ask", {"id": "{proposal}", "outcome": "declined"}),
    Call("resolve_voice_ask", {"id": "{atom}", "outcome": "accepted"}),
    Call("update_voice_atom", {"id": "{atom}", "text": "Be very brief {n}."}),
    Call("bind_voice_atom", {"id": "{atom}", "group": "{spare_group}"}),
    Call("unbind_voice_atom", {"id": "{atom}", "group": "{spare_group}"}),
    Call("update_atom_group", {"group": "{group}", "exemplars": ["Looks good."]}),
    Call("update_register", {"id": "{register}", "language": "fr"}),
    Call("update_knowledge", {"id": "{document}", "content": "# Note\n\nEdited {n}."}),
    Call("update_topic", {"id": "{topic}", "status": "working_on"}),
    Call("touch_topic", {"id": "{topic}"}),
    Call("add_topic_tags", {"id": "{topic}", "tags": ["tag-{n}"]}),
    Call("remove_topic_tags", {"id": "{topic}", "tags": ["tag-{n}"]}),
    Call("enter_topic", {"id": "{topic}"}),
    Call("exit_topic"),
    Call("update_action", {"id": "{action}", "why": "Edited."}),
    Call("update_asset", {"id": "{asset}", "description": "Edited."}),
    Call("update_tag", {"name": "tag-{n}", "color": "teal"}),
    Call("kv_append", {**_KEY, "item": 1}),
    Call("set_dir_profile", {"dir": "/srv/other-{n}", "profile": "side-{n}"}),
]

REMOVING = [
    Call("unlink", _LINK),
    Call("unset_dir_profile", {"dir": "/srv/other-{n}"}),
    Call("kv_delete", _KEY),
    Call("delete_register", {"id": "{register}"}),
    Call("delete_voice_atom", {"id": "{atom}"}),
    Call("delete_atom_group", {"group": "{group}"}),
    Call("delete_rule", {"id": "{rule}"}),
    Call("delete_asset", {"id": "{asset}"}),
    Call("delete_action", {"id": "{action}"}),
    Call("delete_knowledge", {"id": "{document}"}),
    Call("fact_delete", {"id": "{fact}"}),
    Call("delete_persona_subject", {"subject": "{contact}"}),
    Call("delete_topic", {"id": "{topic}"}),
    Call("delete_tag", {"name": "tag-{n}"}),
]

# What an agent can pile up without end. Rules, registers and assets reach every session, so people keep them few.
_KEPT_FEW = ("create_profile", "add_asset", "create_rule", "propose_rule", "add_register")
CROWDING = [call for call in MAKING if call.tool not in _KEPT_FEW]

TOUR = [*MAKING, *READING, *CHANGING, *REMOVING]


def skill_use(folder: str, n: str) -> dict[str, Any]:
    """The hook event that starts a run of the tour's skill."""
    tool = {"tool_name": "Skill", "tool_input": {"skill": f"skill-{n}"}, "tool_use_id": f"use-{n}"}
    return {"hook_event_name": "PreToolUse", "session_id": "tour", "cwd": folder, **tool}
