from tests.support.agents import User


class LocalUser(User):
    """The owner of a local server, who has logged in nowhere. Hooks reach it over its unix socket."""

    def __init__(self, server, home):
        super().__init__(server, home.resolve(), "local", server.home.key.read_text())

    @property
    def env(self):
        return self.server.env | {"HOME": str(self.home)}

    async def agent(self, folder=None, *flags, **options):
        # A route under a home folder holds in every home, so each user's project has a name of its own.
        return await super().agent(folder or self.home.name, *flags, **options)
