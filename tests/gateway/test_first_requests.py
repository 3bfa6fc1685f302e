"""`/mcp` loads on first use, so its first callers wait."""

import asyncio
from urllib.parse import urlsplit

import httpx2


async def test_first_requests_all_get_an_answer_and_one_that_gives_up_is_no_fault(own_server):
    server = own_server().up()
    address = urlsplit(server.url)
    headers = {"Authorization": f"Bearer {await server.new_key()}", "Accept": "application/json, text/event-stream"}
    lines = [f"{name}: {value}" for name, value in (headers | {"Host": address.netloc, "Content-Length": 9}).items()]
    _, impatient = await asyncio.open_connection(address.hostname, address.port)
    impatient.write("\r\n".join(["POST /mcp HTTP/1.1", *lines, "", "{"]).encode())
    impatient.close()

    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    async with httpx2.AsyncClient(base_url=server.url, headers=headers, timeout=120, trust_env=False) as http:
        answers = await asyncio.gather(*(http.post("/mcp", json=ping) for _ in range(4)))
    assert [answer.status_code for answer in answers] == [200] * 4
    server.down()
    assert " ERROR " not in (server.home.root / "logs/server.log").read_text()
