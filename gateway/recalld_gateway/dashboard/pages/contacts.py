"""Contacts and their traits."""

from recalld_gateway.dashboard.area import Area
from recalld_gateway.dashboard.forms import Action
from recalld_gateway.dashboard.visit import Json, Visit

area = Area(
    {
        "add_contact": Action("AddContact", "Contact added.", "contacts/{subject[id]}"),
        "update_contact": Action("UpdateContact", "Saved."),
        "delete_contact": Action("DeleteContact", "Deleted. Its traits are retired.", "contacts"),
        "erase_contact": Action("EraseContact", "Erased, with its traits.", "contacts", erases=True),
    }
)


@area.page("contacts", "contacts/list.html")
async def contacts(visit: Visit) -> Json:
    return {"found": await visit.page("ListContacts")}


@area.page("contacts/{id}", "contacts/contact.html")
async def contact(visit: Visit) -> Json:
    return {"got": await visit.page("GetPersona", subject=visit.id)}
