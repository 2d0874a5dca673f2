"""Evenly spaced frames of a video file, decoded with PyAV."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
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


def sample_frames(path: Path, count: int, size: int) -> list[Image.Image]:
    """``count`` upright frames in order, shrunk so that neither side is longer than ``size``."""
    with _opened(path) as container:
        pictures = [_picture(frame, size) for frame in _chosen_frames(container, count)]
    if len(pictures) < count:
        raise InputError(f"{path} has no video frames, or is cut short. Get it again.")
    return pictures


def _chosen_frames(container: Any, count: int) -> Iterator[Any]:
    stream = container.streams.video[0]
    # Headers often lack the number of frames, and reading the packets without decoding them is cheap.
    packets = [
        (packet.pts, packet.is_keyframe)
        for packet in container.demux(stream)
        if packet.pts is not None and not packet.is_discard
    ]
    times = sorted(time for time, _ in packets)
    if times:
        keyframes = sorted(time for time, is_key in packets if is_key)
        yield from _frames_at(
            container, stream, [times[i] for i in frame_indices(len(times), count)], keyframes
        )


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
