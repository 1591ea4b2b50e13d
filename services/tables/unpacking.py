"""Undo a file's compression, and refuse one that unpacks to far more than a real table would."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError

ZIP = b"PK\x03\x04"
_STREAMS: dict[tuple[bytes, ...], Callable[[io.BytesIO], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\0",): lzma.open,
    (b"\x28\xb5\x2f\xfd",): lambda packed: pa.CompressedInputStream(packed, "zstd"),
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_DEFLATE64 = 9
_STEP = 16 * 2**20
_PACKED_STEP = 2**12  # so many bytes of Deflate64 unpack to about 100 MB at most


def unpacked(content: bytes) -> bytes:
    """The file inside one layer of compression. A workbook, though it is a zip, stays whole."""
    packed = io.BytesIO(content)
    for signatures, open_stream in _STREAMS.items():
        if content.startswith(signatures):
            return _gathered(open_stream(packed), packed)
    if content.startswith(ZIP):
        archive = zipfile.ZipFile(packed)
        if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
            return _gathered(_opened(archive, _only_file(archive)), packed)
    return content


def unpacking(file: Any) -> Any:
    """A stream of what a binary file holds, under any compression but a zip's."""
    start = file.read(8)
    file.seek(0)
    return next((each(file) for marks, each in _STREAMS.items() if start.startswith(marks)), file)


def check_workbook(content: bytes) -> None:
    """Unpack every part and keep none, since the sizes that a zip declares may be false."""
    packed = io.BytesIO(content)
    archive = zipfile.ZipFile(packed)
    size = 0
    for part in archive.infolist():
        for piece in _pieces(archive.open(part), packed):
            size += len(piece)
            check_growth(size, size / len(content))


def check_growth(size: int, ratio: float) -> None:
    """Refuse a file that unpacks to `size` bytes, `ratio` times its own, if that is too much."""
    if size > limits.MAX_DECOMPRESSED_BYTES:
        raise LimitError(
            "The file's decompressed size is over the limit of "
            f"{limits.MAX_DECOMPRESSED_BYTES / 2**30:g} GiB."
        )
    if size > limits.FREE_DECOMPRESSED_BYTES and ratio > limits.MAX_COMPRESSION_RATIO:
        raise LimitError(
            f"The file's decompressed size is over the limit of {limits.MAX_COMPRESSION_RATIO} "
            "times its own size. If it is a real table, give it as uncompressed CSV."
        )


def _opened(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Any:
    """Windows packs large files with Deflate64, which the standard library cannot unpack."""
    if entry.compress_type != _DEFLATE64:
        return archive.open(entry)
    return io.BufferedReader(_Stream(_inflated64(archive, entry)))


def _inflated64(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    from inflate64 import Inflater

    stored = zipfile.ZipInfo(entry.orig_filename)  # the entry's bytes as they are
    stored.header_offset = entry.header_offset
    stored.file_size = stored.compress_size = entry.compress_size
    source: Any = archive.open(stored)
    packed = bytearray(_PACKED_STEP)  # one for all, since inflate64 never frees what it is given
    inflater, checksum = Inflater(), 0
    while size := source.readinto(packed):
        piece = inflater.inflate(packed if size == len(packed) else packed[:size])
        checksum = zlib.crc32(piece, checksum)
        yield piece
    if checksum != entry.CRC:
        raise zipfile.BadZipFile("The checksum does not match.")


class _Stream(io.RawIOBase):
    """Pieces of bytes as a file."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = filter(None, pieces), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (size := self._piece.readinto(buffer)):
            self._piece = io.BytesIO(next(self._pieces, b""))
        return size or self._piece.readinto(buffer)


def _gathered(stream: Any, packed: io.BytesIO) -> bytes:
    whole = io.BytesIO()
    whole.writelines(_pieces(stream, packed))
    return whole.getvalue()


def _pieces(stream: Any, packed: io.BytesIO) -> Iterator[bytes]:
    """The unpacked bytes, in pieces. The limit on the ratio applies to each piece alone."""
    size, position = 0, packed.tell()
    while piece := stream.read(_STEP):
        size += len(piece)
        if len(piece) == _STEP:
            check_growth(size, _STEP / max(1, packed.tell() - position))
            position = packed.tell()
        yield piece


def _only_file(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    files = [
        entry
        for entry in archive.infolist()
        if not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
    ]
    if len(files) != 1:
        raise InputError(f"The zip archive holds {len(files):,} files; it must hold one table.")
    if files[0].flag_bits & 1:
        raise InputError("The zip archive needs a password. Give the table without one.")
    return files[0]
