import pytest


async def test_the_user_has_a_contact_before_anything_is_written(agent):
    [own] = (await agent.list_persona_subjects())["subjects"]

    assert (own["isSelf"], own["traitCount"]) == (True, 0)
    assert await agent.get_persona() == {"subject": own, "summary": "", "traits": []}
    assert (await agent.refused("add_persona_subject", name="Me"))["code"] == "ALREADY_EXISTS"
    assert await agent.list_profiles() == {"profiles": []}
    assert (await agent.refused("delete_persona_subject", subject="me"))["code"] == "INVALID_ARGUMENT"


async def test_a_persona_fact_is_a_trait_of_the_user(agent):
    await agent.remember("The logo is teal.")
    ids = [await agent.remember("Prefers tabs.", kind="persona"), await agent.remember("Lives in Lyon.", subject="me")]
    await agent.update_persona_subject(subject="me", name="Owner")

    persona = await agent.get_persona()

    assert [trait["id"] for trait in persona["traits"]] == ids[::-1]
    assert (persona["subject"]["name"], persona["subject"]["traitCount"]) == ("Owner", 2)
    assert {hit["id"] for hit in (await agent.fact_search(query="habits", subject="owner"))["hits"]} == set(ids)
    assert {fact["id"] for fact in (await agent.fact_list(subject="me"))["facts"]} == set(ids)


async def test_names_match_whatever_their_case_and_accents(agent):
    contact = (await agent.add_persona_subject(name="Équipe Réseau", kind="group", aliases=["netops"]))["subject"]

    for reference in ("equipe reseau", "NETOPS", contact["id"].upper()):
        assert (await agent.get_persona(subject=reference))["subject"]["id"] == contact["id"]
    for taken in ({"name": "EQUIPE RESEAU"}, {"name": "Other", "aliases": ["NetOps"]}, {"name": "Me"}):
        assert (await agent.refused("add_persona_subject", **taken))["code"] == "ALREADY_EXISTS"
    assert len((await agent.list_persona_subjects())["subjects"]) == 2


async def test_an_unknown_subject_is_refused_with_the_nearest_names(agent):
    await agent.add_persona_subject(name="customers")

    error = await agent.refused("fact_add", content="Like short mails.", subject="custmers", tags=["mail"])

    assert (error["code"], error["nearest"]) == ("CONTACT_NOT_FOUND", ["customers"])
    assert (await agent.fact_list(), await agent.list_tags()) == ({"facts": []}, {"tags": []})


async def test_a_summary_goes_stale_after_three_changes(agent):
    await agent.add_persona_subject(name="customers", summary="Busy people.")
    added = await agent.fact_add(content="Like short mails.", subject="customers")
    edited = await agent.fact_update(id=added["fact"]["id"], content="Like very short mails.")
    deleted = await agent.fact_delete(id=added["fact"]["id"])

    assert [result["personaSummary"] for result in (added, edited, deleted)] == [
        {"subject": "customers", "changesSinceSummary": count, "stale": count == 3} for count in (1, 2, 3)
    ]
    await agent.update_persona_summary(subject="customers", summary="Very busy people.")
    assert (await agent.get_persona(subject="customers"))["summary"] == "Very busy people."
    assert (await agent.fact_add(content="Pay late.", subject="customers"))["personaSummary"][
        "changesSinceSummary"
    ] == 1


async def test_one_text_may_be_a_trait_of_two_contacts(agent):
    for name in ("customers", "auditors"):
        await agent.add_persona_subject(name=name)
        assert (await agent.fact_add(content="Like short mails.", subject=name))["created"]

    assert {hit["subject"] for hit in (await agent.recall(query="mails"))["hits"]} == {"customers", "auditors"}


async def test_a_rename_keeps_traits_and_a_delete_retires_them(agent):
    await agent.add_persona_subject(name="customers")
    trait = await agent.remember("Like short mails.", subject="customers", kind="persona")

    await agent.update_persona_subject(subject="customers", name="clients")
    assert (await agent.fact_get(id=trait))["fact"]["subject"] == "clients"
    assert (await agent.refused("get_persona", subject="customers"))["code"] == "CONTACT_NOT_FOUND"

    await agent.delete_persona_subject(subject="clients")
    assert (await agent.fact_get(id=trait))["fact"]["state"] == "retired"
    assert (await agent.recalled("mails"), (await agent.get_persona())["traits"]) == ([], [])


async def test_only_a_change_to_the_active_traits_ages_a_summary(agent):
    tabs, spaces, both = [
        await agent.remember(f"Indents with {way}.", kind="persona") for way in ("tabs", "spaces", "both")
    ]
    await agent.update_persona_summary(summary="Undecided.")

    results = [
        await agent.fact_resolve(newId=spaces, targetId=tabs, outcome="conflicts"),
        await agent.fact_resolve(newId=both, targetId=tabs, outcome="conflicts"),
        await agent.fact_delete(id=both),
        await agent.fact_update(id=both, content="Indents with anything."),
        await agent.fact_delete(id=tabs),
    ]

    assert [result["personaSummary"]["changesSinceSummary"] for result in results] == [2, 3, 3, 3, 4]


async def test_a_similar_trait_says_whom_it_is_about(agent):
    await agent.add_persona_subject(name="customers")
    await agent.remember("Like short mails.", subject="customers")

    [similar] = (await agent.fact_add(content="Like short mails.", subject="me"))["similar"]

    assert similar["subject"] == "customers"


async def test_secrets_are_masked_in_summaries_and_tags(agent):
    token = "ghp_" + "a1B2" * 9
    results = [
        await agent.add_persona_subject(name="bots", summary=token),
        await agent.update_persona_subject(subject="bots", summary=token),
        await agent.update_persona_summary(subject="bots", summary=token),
    ]
    await agent.remember("Push often.", subject="bots", tags=[token])

    assert [result["redacted"] for result in results] == [["github_token"]] * 3
    assert token not in str([await agent.get_persona(subject="bots"), await agent.list_tags()])


@pytest.mark.parametrize("deleted_first", [False, True])
async def test_erasing_a_contact_leaves_nothing_of_its_traits(user, agent, deleted_first):
    contact = (await agent.add_persona_subject(name="customers"))["subject"]["id"]
    old, new = [await agent.remember(text, subject=contact) for text in ("Pay early.", "Pay late.")]
    await agent.fact_resolve(newId=new, targetId=old, outcome="supersedes")
    await agent.fact_update(id=new, content="Pay very late.")
    kept = await agent.remember("We pay on time.")
    if deleted_first:
        await agent.delete_persona_subject(subject=contact)

    user.server.run("erase", contact, "--yes", env=user.env, cwd=agent.folder)

    assert [(await agent.refused("fact_get", id=trait))["code"] for trait in (old, new)] == ["NOT_FOUND"] * 2
    assert (await agent.refused("get_persona", subject=contact))["code"] == "CONTACT_NOT_FOUND"
    assert await agent.recalled("pay") == [kept]


async def test_the_user_cannot_become_a_group(agent):
    await agent.remember("I prefer tabs.", kind="persona")

    assert (await agent.refused("update_persona_subject", subject="me", kind="group"))["field"] == "kind"
