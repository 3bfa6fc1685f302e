async def add_style(agent, group, *texts, **register):
    """A group with these atoms, and a register that applies it. Returns the register."""
    await agent.add_atom_group(name=group)
    for text in texts:
        await agent.add_voice_atom(text=text, groups=[group])
    return (await agent.add_register(group=group, **register))["register"]


async def add_atom(agent, text, *groups, **fields):
    return (await agent.add_voice_atom(text=text, groups=groups, **fields))["atom"]["id"]


async def voice(agent, model="unknown", **dials):
    """The texts of the atoms that apply, in order."""
    return [atom["text"] for atom in (await agent.get_resolved_voice(model=model, **dials))["atoms"]]
