"""How a service reaches the others."""

from recalld.stubs import Stubs


class Peers(Stubs):
    """The stubs of all services, over a channel that passes on the present caller and deadline."""
