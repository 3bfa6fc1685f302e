"""Fetch and convert RECALLD_MODEL into RECALLD_CACHE, as the image is built."""

from recalld_core.settings import Settings
from recalld_index.models import prepare_model

settings = Settings()
print(prepare_model(settings.model, settings.cache))
