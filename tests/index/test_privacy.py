import subprocess
import sys

from recalld_core.home import default_cache
from recalld_core.settings import Settings
from recalld_index.models import prepare_model


def test_the_embedder_keeps_no_device_id_for_telemetry(tmp_path):
    folder = prepare_model(Settings().model, default_cache())
    script = "import pathlib, sys, recalld_index.encoder as e; e.Encoder(pathlib.Path(sys.argv[1])).encode([5])"

    subprocess.run([sys.executable, "-c", script, folder], env={"HOME": str(tmp_path)}, check=True)

    assert list(tmp_path.iterdir()) == []
