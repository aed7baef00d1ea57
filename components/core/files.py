"""Settings that name a file on the deployer's machine."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator, ValidationInfo

from components.core.findings import ERROR, Invalid, Rule

UNREADABLE_FILE = Rule(
    "unreadable-file",
    ERROR,
    "A file that a setting names is read when the blueprint is checked.",
    "A relative path starts at the blueprint's folder.",
    essential=True,
)
MAX_FILE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class FileContent:
    written: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.written

    def text(self) -> str:
        """The content, without the BOM and CRLF that some editors add."""
        try:
            return self.content.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise Invalid(f"{self.written} is not UTF-8 text", "Save it as UTF-8.", UNREADABLE_FILE) from None


@dataclass
class Files:
    """The validation context: where relative paths start, and which ones were read."""

    folder: Path
    paths: set[Path] = field(default_factory=set)

    def exists(self, written: str) -> bool:
        try:
            self.paths.add(path := self.folder / Path(written).expanduser())
            return path.is_file()
        except (OSError, RuntimeError) as error:
            raise Invalid(f"cannot look for {written}: {error}", rule=UNREADABLE_FILE) from None

    def read(self, written: str) -> FileContent:
        try:
            path = self.folder / Path(written).expanduser()
            self.paths.add(path)
            if not path.is_file():
                raise Invalid(f"there is no file {path}", rule=UNREADABLE_FILE)
            if path.stat().st_size > MAX_FILE_BYTES:
                raise Invalid(f"{path} is over 32 MiB", "Keep large files in a bucket.", UNREADABLE_FILE)
            return FileContent(written, path.read_bytes())
        except (OSError, RuntimeError) as error:
            raise Invalid(f"cannot read {written}: {error}", rule=UNREADABLE_FILE) from None


def _read(value: object, info: ValidationInfo) -> FileContent:
    if isinstance(value, FileContent):
        return value
    if not isinstance(value, str | Path):
        raise Invalid("must be the path of a file")
    files: Files = info.context or Files(Path())
    return files.read(str(value))


LocalFile = Annotated[FileContent, PlainValidator(_read, json_schema_input_type=str)]
