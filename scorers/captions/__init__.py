"""The COCO caption metrics as per-item statistics, equal to pycocoevalcap 1.2 and without Java."""
