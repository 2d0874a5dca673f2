"""Evenly spaced frames of a video file, decoded with PyAV."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

from spatial_evals.errors import InputError, MissingDataError


def require_decoder() -> Any:
    try:
        import av
    except ImportError:
        raise MissingDataError(
            "Reading videos needs PyAV. Install the extra: pip install '.[video]'. "
            "Or run without videos, with the context blind."
        ) from None
    return av


def frame_indices(total: int, count: int) -> list[int]:
    """From the first frame to the last, rounded down. A lone frame is the middle one."""
    return [(total - 1) * step // (count - 1) for step in range(count)] if count > 1 else [(total - 1) // 2]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    av = require_decoder()
    try:
        # Given a file object, and no protocol to open others with, FFmpeg reads nothing else.
        with path.open("rb") as file, av.open(file, options={"protocol_whitelist": "none"}) as container:
            if not container.streams.video:
                raise InputError(f"{path} has no video frames. Get it again.")
            yield container
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"Cannot decode the video {path}: {error.strerror}. Get it again.") from None


def check_video(path: Path) -> None:
    """Raise unless the file opens as a video."""
    with _opened(path):
        pass


def count_frames(path: Path) -> int:
    """How many frames the video has. Raises if they end well before the length that it states."""
    with _opened(path) as container:
        stream, (times, _) = container.streams.video[0], _timeline(container)
        if not times:
            raise _cut_short(path)
        stated = stream.duration * stream.time_base if stream.duration else (container.duration or 0) / 1e6
        frame_time = 1 / stream.average_rate if stream.average_rate else 1
        if (times[-1] - times[0]) * stream.time_base + 3 * frame_time < 0.95 * stated:
            raise _cut_short(path)
    return len(times)


def sample_frames(path: Path, count: int, size: int) -> list[Image.Image]:
    """``count`` upright frames in order, shrunk so that neither side is longer than ``size``."""
    return read_frames(path, lambda total: frame_indices(total, count), size)


def read_frames(path: Path, choose: Callable[[int], Sequence[int]], size: int) -> list[Image.Image]:
    """Like ``sample_frames``, for the rising indices that ``choose`` gives from the number of frames."""
    with _opened(path) as container:
        times, keyframes = _timeline(container)
        wanted = [times[index] for index in choose(len(times))] if times else []
        frames = _frames_at(container, container.streams.video[0], wanted, keyframes)
        pictures = [_picture(frame, size) for frame in frames]
    if not wanted or len(pictures) < len(wanted):
        raise _cut_short(path)
    return pictures


def _cut_short(path: Path) -> InputError:
    return InputError(f"{path} has no video frames, or is cut short. Get it again.")


def _timeline(container: Any) -> tuple[list[int], list[int]]:
    """The times of all frames, and of the keyframes."""
    # Headers often lack the number of frames, and reading the packets without decoding them is cheap.
    packets = [
        (packet.pts, packet.is_keyframe)
        for packet in container.demux(container.streams.video[0])
        if packet.pts is not None and not packet.is_discard
    ]
    return sorted(time for time, _ in packets), sorted(time for time, is_key in packets if is_key)


def _frames_at(container: Any, stream: Any, times: Sequence[int], keyframes: Sequence[int]) -> Iterator[Any]:
    frames: Iterator[Any] = iter(())
    frame = None
    for time in times:
        before = bisect_right(keyframes, time)
        keyframe = keyframes[before - 1] if before else time
        if frame is None or keyframe > frame.pts:  # skipping ahead saves decoding what lies between
            container.seek(keyframe, stream=stream)
            frames, frame = container.decode(stream), None
        while frame is None or frame.pts < time:
            if (frame := next(frames, None)) is None:
                return
        yield frame


def _picture(frame: Any, size: int) -> Image.Image:
    picture = frame.to_image()
    picture.thumbnail((size, size), Image.Resampling.LANCZOS)
    # Phones store a video on its side, with a note to turn it.
    return picture.rotate(getattr(frame, "rotation", 0), expand=True)
