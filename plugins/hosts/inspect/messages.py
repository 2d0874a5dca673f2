"""A prompt as Inspect's chat messages."""

from __future__ import annotations

import base64
import mimetypes
from collections.abc import Sequence

from inspect_ai.model import (
    ChatMessage,
    ChatMessageSystem,
    ChatMessageUser,
    Content,
    ContentImage,
    ContentText,
)

from spatial_evals.files.reading import read_bytes
from spatial_evals.records import Asset, Prompt


def messages(prompt: Prompt, labels: Sequence[str] = ()) -> list[ChatMessage]:
    """Images come before the text or, given ``labels``, after it, each following its label."""
    images = [_image(asset) for asset in prompt.images]
    parts: list[Content] = [*images, ContentText(text=prompt.text)]
    if labels:
        parts = parts[-1:]
        for label, image in zip(labels, images, strict=True):
            parts += [ContentText(text=label), image]
    user = ChatMessageUser(content=parts if images else prompt.text)
    return [ChatMessageSystem(content=prompt.system), user] if prompt.system else [user]


def _image(asset: Asset) -> ContentImage:
    path = asset.path()
    kind = mimetypes.guess_type(path.name)[0] or "image/png"
    return ContentImage(image=f"data:{kind};base64,{base64.b64encode(read_bytes(path)).decode()}")
