"""One spelling for the many ways of dressing a reply: Markdown, LaTeX, tags and full-width punctuation.

Afterwards emphasis is ``**so**``, an enclosed answer is ``<answer>so</answer>`` and a list's lines
start with a dash.
"""

from __future__ import annotations

import re

from spatial_evals.scorers.answers.traces import without_tokens

OPEN, CLOSE = "<answer>", "</answer>"

_NARROW = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    {"，": ", ", "、": ", ", "。": ". ", "：": ": ", "；": "; ", "！": "! ", "（": " (", "【": "[", "】": "]"}
    | {"−": "-", "’": "'", "\r": "\n", "\t": " ", "\xa0": " ", "\u202f": " ", "\u3000": " "}
    | dict.fromkeys("\u200b\ufeff\ufe0f\ue000", "")
)
_TAG = r"(?:final[_ ]?)?ans(?:wer)?|final|conclusion|solution|result|output"
_LATEX_TEXT = r"\\(?:text(?:bf|it|tt|rm)?|math(?:rm|bf|it)|mbox) ?\{([^{}]{0,500})\}"
_RULES = [
    (re.compile(pattern, re.I | re.M), replacement)
    for pattern, replacement in (
        (r"[\u2600-\u27bf\u2b50\U0001f300-\U0001faff]", ""),  # emoji
        (rf"<(?:{_TAG})>|\[answer\](?!:)|<\|begin_of_(?:box|solution)\|>", OPEN),
        (rf"</(?:{_TAG})>|\[/answer\]|<\|end_of_(?:box|solution)\|>", CLOSE),
        (_LATEX_TEXT, r"\1"),
        (_LATEX_TEXT, r"\1"),  # as in \textbf{\text{left}}
        (r"\\(?:left|right)(?![a-z])|\\[\[\]()!]|\$\$|\\(?=[{}#%_])", ""),
        (r"\\[ ,;:]|\\q?quad\b", " "),
        (r"\\approx\b", "≈"),
        (r"\\(?:times|cdot)\b", "×"),
        (r"\\(?:boxed|fbox) ?\{((?:[^{}]|\{[^{}]{0,200}\}){0,2000}?)\}", rf"{OPEN}\1{CLOSE}"),
        (r"\$(?! )([^$\n]{1,500})\$(?!\d)|\$ ([^$\n]{1,500}) \$", r"\1\2"),
        (rf"{CLOSE}(,? (?:and|or|or maybe) |, ?){OPEN}", r"\1"),
        (r"```(?:\w{1,12}$|json)?", "\n"),
        (r"</?(?:b|strong)>|`|(?<!\w)__(?=\w)|(?<=[^\W_])__(?!\w)|\*{3,}", "**"),
        (r" {2,}", " "),
        (r"^ ?(?:> ?)*| $", ""),
        (r"^(?:[-_=]{3,}|\*\*)$", ""),
        (r"^[*•] ", "- "),
        (r"\n{3,}", "\n\n"),
    )
]
_NUMBERED = re.compile(r"^(\*\*)?\d{1,2}[.)] ", re.M)
_FIRST, _SECOND = (re.compile(rf"(?<![^\s*]){number}[.)] \S") for number in (1, 2))
_ONLY_STEP = re.compile(r":\n+1[.)] \S+ \S+ \S")
_PAIRS = dict(zip("\"'“‘«「<", "\"'”’»」>", strict=True))


def cleaned(text: str) -> str:
    """The text in the one spelling, with no space at the ends of its lines."""
    text = text.replace("\r\n", "\n").translate(_NARROW)
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    if (_FIRST.search(text) and _SECOND.search(text)) or _ONLY_STEP.search(text):
        text = _NUMBERED.sub(r"- \1", text)
    return without_tokens(text, gap="\n")


def tidied(text: str) -> str:
    """On one line, and without emphasis, quotation marks around it or final full stops."""
    text = " ".join(text.replace("**", "").split())
    for _ in range(3):  # a full stop may stand inside or outside the quotation marks
        text = text.strip("*_` ").rstrip(".。! ")
        if len(text) > 1 and _PAIRS.get(text[0]) == text[-1] and text[-1] not in text[1:-1]:
            text = text[1:-1]
    return text
