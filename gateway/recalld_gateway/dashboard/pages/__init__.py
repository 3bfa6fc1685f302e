"""The dashboard's areas, one module each. Their templates are in the folder of the same name."""

from recalld_gateway.dashboard.pages import (
    account,
    assets,
    contacts,
    graph,
    inbox,
    knowledge,
    kv,
    memory,
    rules,
    sessions,
    tags,
    topics,
    voice,
)

_MODULES = (inbox, memory, rules, voice, contacts, knowledge, topics, assets, tags, kv, graph, sessions, account)

PAGES = [page for module in _MODULES for page in module.area.pages]
ACTIONS = {name: action for module in _MODULES for name, action in module.area.actions.items()}
