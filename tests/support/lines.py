"""JSON Lines files."""

import json


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_predictions(path, replies):
    return write_lines(path, [{"id": key, "prediction": reply} for key, reply in replies.items()])
