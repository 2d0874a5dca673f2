"""Finding coloured things in pictures."""

import numpy as np
from PIL import Image

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def pixels(source):
    """Of an image, an Asset or a file."""
    if not isinstance(source, Image.Image):
        source = Image.open(source.path() if hasattr(source, "key") else source)
    return np.asarray(source.convert("RGB"))


def where(source, color):
    """The mean (x, y) of the pixels that have this colour, however dimly lit, or None."""
    levels = pixels(source).astype(float)
    brightest = levels.max(axis=2, keepdims=True)
    alike = np.abs(levels / np.maximum(brightest, 1) - np.divide(color, max(color))).max(axis=2) < 0.06
    rows, columns = np.nonzero(alike & (brightest[..., 0] > 40))
    return (columns.mean() + 0.5, rows.mean() + 0.5) if len(rows) else None
