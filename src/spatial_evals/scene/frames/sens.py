"""ScanNet's ``.sens`` streams, read by seeking: only the frames that are asked for are loaded."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from spatial_evals.errors import InputError, warn_once
from spatial_evals.scene.frames.recording import MAX_FRAMES, MAX_SIDE, Lens, Recording, read_photo, tracked

MAX_PAYLOAD = 1 << 26  # bytes of one frame's colour or depth

_VERSION = 4
_MAX_NAME = 4096
_START = struct.Struct("<IQ")
_SETUP = struct.Struct("<64s192xiiIIIIfQ")  # of its four matrices, only the colour intrinsics matter
_FRAME = np.dtype([("pose", "<f4", (4, 4)), ("times", "<u8", 2), ("color", "<u8"), ("depth", "<u8")])
_IMU_BYTES = 128
_RAW = 0
_COLOR_CODECS = {_RAW: "raw", 1: "PNG", 2: "JPEG"}
_DEPTH_CODECS = {_RAW: "raw", 1: "zlib", 2: "the sensor maker's"}
_ZLIB = 1


class _Header(NamedTuple):
    intrinsics: np.ndarray
    color_codec: int
    depth_codec: int
    color_size: tuple[int, int]
    depth_size: tuple[int, int]
    units_per_metre: float
    frames: int
    end: int


class SensFile(Recording):
    """The stream has no index, so one is made from the 96 bytes that start each frame."""

    kind = "sens"

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            # Unbuffered, or each step along the stream would read a whole buffer.
            with self.path.open("rb", buffering=0) as file:
                yield file
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}. Check the file.") from None

    def _damaged(self, problem: str) -> InputError:
        return InputError(f"{self.path} {problem}. Download it again from ScanNet.")

    def _read(self, file: BinaryIO, start: int, length: int, part: str) -> bytes:
        file.seek(start)
        if len(content := file.read(length)) < length:
            raise self._damaged(f"is truncated: it ends within {part}")
        return content

    @cached_property
    def _header(self) -> _Header:
        with self._opened() as file:
            version, name_length = _START.unpack(self._read(file, 0, _START.size, "its header"))
            if version != _VERSION:
                raise self._damaged(f"is not a .sens file of version {_VERSION}: it starts with {version}")
            if name_length > _MAX_NAME:
                raise self._damaged(f"gives its sensor's name an impossible length, {name_length:,} bytes")
            start = _START.size + name_length
            setup = _SETUP.unpack(self._read(file, start, _SETUP.size, "its header"))
        matrix, color_codec, depth_codec, width, height, depth_width, depth_height, units, frames = setup
        codecs = (("colour", color_codec, _COLOR_CODECS), ("depth", depth_codec, _DEPTH_CODECS))
        for part, codec, known in codecs:
            if codec not in known:
                listed = ", ".join(f"{number} ({name})" for number, name in known.items())
                raise self._damaged(f"has the unknown {part} codec {codec}; known are {listed}")
        if not (width and height) or max(width, height, depth_width, depth_height) > MAX_SIDE:
            raise self._damaged(
                f"has an impossible picture size: colour {width} x {height}, depth {depth_width} x "
                f"{depth_height}, with a limit of {MAX_SIDE:,}"
            )
        if not 0 < frames <= MAX_FRAMES:
            raise self._damaged(f"has an impossible length, {frames:,} frames; 1 to {MAX_FRAMES:,} are read")
        intrinsics, sizes = np.frombuffer(matrix, "<f4").reshape(4, 4), ((width, height), setup[5:7])
        return _Header(intrinsics, color_codec, depth_codec, *sizes, units, frames, start + _SETUP.size)

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's first 96 bytes, and where its colour starts."""
        heads, starts, offset, count = bytearray(), [], self._header.end, self._header.frames
        with self._opened() as file:
            size = file.seek(0, io.SEEK_END)
            for number in range(count):
                heads += self._read(file, offset, _FRAME.itemsize, f"frame {number} of {count:,}")
                color, depth = struct.unpack("<QQ", heads[-16:])
                if not color or max(color, depth) > MAX_PAYLOAD:
                    raise self._damaged(
                        f"gives frame {number} an impossible length: {color:,} bytes of colour and {depth:,} "
                        f"of depth, with a limit of {MAX_PAYLOAD >> 20} MiB"
                    )
                starts.append(offset + _FRAME.itemsize)
                if (offset := starts[-1] + color + depth) > size:
                    raise self._damaged(f"is truncated: it ends within frame {number} of {count:,}")
            file.seek(offset)
            motion_records = int.from_bytes(file.read(8), "little")
        if size - offset not in (0, 8 + _IMU_BYTES * motion_records):
            warn_once(
                f"{self.path} does not end as a .sens file should. Its {count:,} frames are whole and are "
                "used, but compare its size with ScanNet's."
            )
        return np.frombuffer(heads, _FRAME), np.array(starts)

    def _payload(self, position: int, part: str) -> bytes:
        heads, starts = self._index
        start = int(starts[position]) + (int(heads["color"][position]) if part == "depth" else 0)
        with self._opened() as file:
            return self._read(file, start, int(heads[part][position]), f"frame {position}")

    @property
    def numbers(self) -> Sequence[int]:
        return range(self._header.frames)

    def check(self) -> None:
        _ = self._index

    def photo(self, position: int, size: int, among: Sequence[int] = ()) -> Image.Image:
        content, (width, height) = self._payload(position, "color"), self._header.color_size
        if self._header.color_codec != _RAW:
            return read_photo(io.BytesIO(content), size, f"frame {position} of {self.path}")
        if len(content) != 3 * width * height:
            raise self._damaged(f"has the wrong amount of colour in frame {position} for {width} x {height}")
        photo = Image.frombytes("RGB", (width, height), content)
        photo.thumbnail((size, size), Image.Resampling.LANCZOS)
        return photo

    def lens(self) -> Lens:
        return Lens.of(self._header.intrinsics, self._header.color_size, self.path)

    def pose(self, position: int) -> np.ndarray | None:
        return tracked(self._index[0]["pose"][position])

    @property
    def has_depth(self) -> bool:
        return self._header.depth_codec in (_RAW, _ZLIB) and all(self._header.depth_size)

    def depth(self, position: int) -> np.ndarray:
        header, content = self._header, self._payload(position, "depth")
        width, height = header.depth_size
        if not 1 <= header.units_per_metre <= 1e6:
            raise self._damaged(f"has an impossible depth scale, {header.units_per_metre:g} units a metre")
        if header.depth_codec == _ZLIB:
            try:
                content = zlib.decompressobj().decompress(content, 2 * width * height + 1)
            except zlib.error:
                content = b""
        if len(content) != 2 * width * height:
            raise self._damaged(f"has damaged depth in frame {position}")
        return np.frombuffer(content, "<u2").reshape(height, width) / np.float32(header.units_per_metre)
