"""Turn the protos into typed stubs and the MCP tool catalogue.

The output is not committed, so it cannot drift: every build and `make` runs this.
"""

import importlib
import os
import sys
import tempfile
from importlib import resources
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, duration_pb2, field_mask_pb2, timestamp_pb2
from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from protovalidate._gen.buf.validate import validate_pb

PROTOS = Path(__file__).resolve().parent
VALIDATE_PROTO = "buf/validate/validate.proto"


def imported_protos() -> bytes:
    """Describe validate.proto, which protovalidate ships only compiled, and what it imports."""
    files = descriptor_pb2.FileDescriptorSet()
    for module in (descriptor_pb2, duration_pb2, field_mask_pb2, timestamp_pb2):
        files.file.add().ParseFromString(module.DESCRIPTOR.serialized_pb)
    files.file.add().ParseFromString(validate_pb.desc().proto.to_binary())
    return files.SerializeToString()


def compile_protos() -> None:
    sources = sorted(str(path.relative_to(PROTOS)) for path in PROTOS.glob("recalld/v1/*.proto"))
    # protoc finds the typing plugins on the PATH.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.NamedTemporaryFile() as imports:
        imports.write(imported_protos())
        imports.flush()
        common = ["protoc", f"-I{PROTOS}", f"--descriptor_set_in={imports.name}"]
        messages = [f"--python_out={PROTOS}", f"--mypy_out=quiet:{PROTOS}", VALIDATE_PROTO]
        services = [f"--grpc_python_out={PROTOS}", f"--mypy_grpc_out=quiet:{PROTOS}"]
        # The stubs drop comments, and comments are the tools' descriptions.
        comments = [f"-o{resources.files('recalld')}/descriptors.binpb", "--include_source_info"]
        for outputs in (messages, [*services, *comments, "--include_imports"]):
            if protoc.main([*common, *outputs, *sources]):
                raise SystemExit("The protos do not compile.")


def generate() -> None:
    sys.path[:0] = [str(PROTOS.parent / folder) for folder in ("protos", "services", "gateway")]
    compile_protos()
    importlib.invalidate_caches()
    importlib.import_module("recalld_gateway.catalogue").write_catalogue()


class StubsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        generate()


if __name__ == "__main__":
    generate()
