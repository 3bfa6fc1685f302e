"""Put the profiles service together."""

from recalld_core.runtime import Runtime
from recalld_core.transfer.serving import Transfers
from recalld_profiles.archive import ARCHIVE
from recalld_profiles.grants import Grants
from recalld_profiles.keys import Keys
from recalld_profiles.kv import KeyValues
from recalld_profiles.profiles import Profiles
from recalld_profiles.resolution import Resolver
from recalld_profiles.sign_ins import SignIns
from recalld_profiles.tags import Tags


async def start(runtime: Runtime) -> None:
    database = await runtime.open_database("profiles")
    keys = Keys(database)
    if first_key := runtime.settings.first_key.get_secret_value():
        await keys.add_first_key(first_key)
    resolver = Resolver(database)
    key_values = KeyValues(database)
    runtime.keep_running(key_values.sweep)
    transfers = Transfers(runtime, database, "profiles", ARCHIVE)
    runtime.host(
        "profiles",
        keys,
        Grants(database),
        SignIns(database),
        resolver,
        Profiles(database, resolver),
        Tags(database),
        key_values,
        transfers,
    )
