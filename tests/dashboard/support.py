"""A visitor without a browser: reads pages, and sends their forms as a browser would."""

import re
from html.parser import HTMLParser
from urllib.parse import urlencode

import httpx2
from starlette.routing import compile_path

from recalld_gateway.dashboard.pages import PAGES

SCRIPT = "\"'></textarea></title><script>alert(1)</script>"


class Html(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response = response
        self.status = response.status_code
        self.elements, self.forms, self._words = [], [], []
        self._form = self._field = None
        self.feed(response.text)
        self.text = " ".join("".join(self._words).split())
        self.links = [attributes["href"] for tag, attributes in self.elements if tag == "a"]

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.elements.append((tag, attributes))
        if tag == "form":
            self._form = []
            self.forms.append((attributes.get("action"), self._form))
        elif tag == "input" and "name" in attributes and attributes.get("type") != "checkbox":
            value = attributes.get("value", "")
            kept = value if attributes.get("type") == "hidden" else re.sub(r"[\r\n]", "", value)
            self._form.append([attributes["name"], kept])
        elif tag in ("select", "textarea"):
            self._field = [attributes["name"], None]
            self._form.append(self._field)
        elif tag == "option" and self._field and (self._field[1] is None or "selected" in attributes):
            self._field[1] = attributes["value"]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._field = None

    def handle_data(self, data):
        self._words.append(data)
        if self._field and self.lasttag == "textarea":
            self._field[1] = data.removeprefix("\n") if self._field[1] is None else self._field[1] + data

    def form(self, do, having=None):
        """The address and fields of the first form for an action, among those that have a field."""
        return next(
            (action, fields)
            for action, fields in self.forms
            if ["do", do] in fields and (having or "do") in dict(fields)
        )

    def fields(self, do):
        return dict(self.form(do)[1])


class Visitor:
    def __init__(self, server):
        self.http = httpx2.AsyncClient(base_url=server.url, timeout=120, trust_env=False, follow_redirects=True)
        self.root = None

    async def sign_in(self, key):
        landed = await self.http.post("/dashboard/sign-in", data={"key": key})
        self.root = landed.raise_for_status().url.path.removesuffix("/inbox")
        return self

    async def open(self, path):
        return Html(await self.http.get(path if path.startswith("/") else f"{self.root}/{path}"))

    async def follow(self, page, part):
        """Open the first link whose address holds `part`."""
        return await self.open(next(link for link in page.links if part in link))

    async def send(self, page, do, /, **typed):
        """Fill in a form and send it. A list stands for several fields of one name."""
        page = await self.open(page) if isinstance(page, str) else page
        action, fields = page.form(do, next((name for name in typed if name not in ("id", "do")), None))
        body = urlencode([(name, re.sub(r"\r\n?|\n", "\r\n", str(text))) for name, text in _filled_in(fields, typed)])
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Origin": str(self.http.base_url).rstrip("/")}
        return Html(await self.http.post(action, content=body, headers=headers))

    async def do(self, page, do, /, **typed):
        """As `send`, and it must succeed."""
        answer = await self.send(page, do, **typed)
        assert answer.status == 200, answer.text
        return answer

    async def crawl(self):
        """Every page of the profile that links lead to, by its address."""
        pages, waiting = {}, [f"{self.root}/inbox"]
        while waiting:
            if (path := waiting.pop(0)) not in pages:
                pages[path] = await self.open(path)
                waiting += [link for link in pages[path].links if link.startswith(self.root)]
        return pages


def _filled_in(fields, typed):
    """Each typed value takes its field's place. Fields of that name that are left over are dropped."""
    waiting = {name: list(value) if isinstance(value, list) else [value] for name, value in typed.items()}
    for name, value in fields:
        if name not in waiting:
            yield name, value
        elif waiting[name]:
            yield name, waiting[name].pop(0)
    yield from ((name, value) for name, values in waiting.items() for value in values)


def pattern_of(path):
    """The path of the Page that serves an address."""
    rest = re.sub(r"/dashboard/[^/]+|\?.*", "", path)
    return next(page.path for page in PAGES if compile_path(f"/{page.path}")[0].match(rest))
