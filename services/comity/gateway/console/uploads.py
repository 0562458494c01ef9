"""Files that a browser sends. Each is read as the same file on disk would be."""

from collections.abc import Callable
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TypeVar

from pydantic import Base64Bytes, Field

from comity.errors import BadInput
from comity_contracts.model import Model
from comity_contracts.problems import visible

T = TypeVar("T")


class Upload(Model):
    name: str = Field(min_length=1, max_length=255)
    content: Base64Bytes = Field(repr=False)

    def loaded(self, load: Callable[[Path], T]) -> T:
        """Faults are placed by the name that the file had on the sender's computer."""
        is_json = PurePath(self.name).suffix.lower() == ".json"
        with TemporaryDirectory() as folder:
            path = Path(folder, "upload.json" if is_json else "upload.yaml")
            path.write_bytes(self.content)
            try:
                return load(path)
            except BadInput as error:
                renamed = [
                    each._replace(source=each.source.replace(str(path), visible(self.name)))
                    for each in error.problems
                ]
                raise BadInput(renamed) from None


def most_upload_bytes(max_body_bytes: int) -> int:
    """Of one request's files together. Base64 makes 4 bytes of 3, and other fields need room."""
    return max_body_bytes * 5 // 8
