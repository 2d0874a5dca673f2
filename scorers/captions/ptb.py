"""Penn Treebank tokens as pycocoevalcap gets them from CoreNLP 3.4.1: lower case, without punctuation.

The rules were worked out from that program's output. At each position the longest match wins, and the
earlier rule on ties. A rule with a group takes only the group, but the rest counts towards its length.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from spatial_evals.scorers.memo import memoised

_ABBREVIATIONS = (
    "adj adm adv al ala apr ariz assn asst atty attys aug ave bancorp bhd bldg blvd brig bros calif capt cf "
    "cie cmdr co col colo comdr conn corp cos cpl ct dak dec dept det dr drs elec ens esq est etc ext feb "
    "fla fri ft ga gen gov govs hon inc ind insp intl invt jan jos jr jul jun kan ky lieut lt ltd maj mar md "
    "messrs mfg mich minn mlle mme mo mon mont mr mrs ms msgr mt mtg natl neb nev nov oct okla penn pfc ph "
    "plc pptys pres prof profs pte ptes pty ptys pvt rd rep reps rev rt sen sens sep sept seq sfc sgt spc sq "
    "sr st ste supt supts sys tel tenn thu thurs treas tue tues univ va vs vt wed wis wisc wm wyo"
)
_CAPITALISED_ABBREVIATIONS = "ark az del ill la mass miss ore pa tex wash"
_ABBREVIATIONS_BEFORE_DIGITS = "art ca fig figs no nos op pp prop"
_SENTENCE_STARTERS = (
    "a about according additionally after an as at but earlier he her here however if in it last many more "
    "now once one other our she since so some such that the their then there these they this we what when "
    "while yet you"
)
_RENAMED = {
    **dict(zip("()[]{}", ("-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"), strict=True)),
    **dict(zip("¼½¾⅓⅔", ("1/4", "1/2", "3/4", "1/3", "2/3"), strict=True)),
    **{"€": "$", "£": "#", "¢": "cents", "&amp;": "&", "&lt;": "<", "&gt;": ">"},
}
_QUOTES = str.maketrans({"‘": "`", "’": "'", "“": "``", "”": "''"})
_DROPPED = re.compile(
    r"\.+|-{1,4}|''|``|['`\"‘’“”«»‹›?!,:;…—–―\x00-\x1f\x7f\u200b-\u200f\ufe00-\ufe0f\ufeff\ufffd]"
)
_LINE_BREAKS = re.compile("[\n\r\x0b\x0c\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_CONTRACTED = "cannot|gonna|wanna|gotta|gimme|lemme"
_PLAIN_WORD = re.compile(rf"\s*(?!(?i:{_CONTRACTED}))([A-Za-z]+)(?:[,!?]?(?=\s)|(?P<stop>\.)(?=\s))")
_PLAIN_RUN = re.compile(rf"(?:(?!(?i:{_CONTRACTED}))[A-Za-z]+(?: +|\Z)|[0-9]+(?: +(?![ 0-9])|\Z))+")
_NEXT = re.compile(r"\S")
_LOOKS_AHEAD = re.compile(rf"(?i)(?<![a-z])(?:[a-z]|{_ABBREVIATIONS_BEFORE_DIGITS.replace(' ', '|')})\.\s*$")
_MAY_KEEP_STOP = frozenset(
    f"{_ABBREVIATIONS} {_CAPITALISED_ABBREVIATIONS} {_ABBREVIATIONS_BEFORE_DIGITS}".split()
)


def _any_case(words: str) -> str:
    return f"(?i:{'|'.join(words.split())})"


def _capitalised(words: str) -> str:
    return f"(?=[A-Z]){_any_case(words)}"


@cache
def _rules() -> list[tuple[str, re.Pattern[str]]]:
    """Each rule with its kind. Bounds on repeats keep a rule from scanning a long text again and again."""
    letter, alphanumeric = r"[^\W\d_²³¹¼½¾⅓⅔]", r"[^\W_²³¹¼½¾⅓⅔]"
    part = rf"{letter}(?:{alphanumeric}|[\u0300-\u036f])*"
    word = rf"{part}(?:[.!?]{part})*"
    ending, negation = "['’](?i:[smd]|re|ve|ll)", "(?i:n['’]t)"
    run = rf"(?:[dDoOlL]['’](?={alphanumeric}{{2}}))?{alphanumeric}+"
    joined = rf"{run}(?:[-_]{run})*"
    slashed = "[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
    tag = "</?[A-Za-z][A-Za-z0-9_:.-]*/?>"
    rules = [
        ("", tag),
        ("", "(?i)(can(?=not)|gon(?=na)|wan(?=na)|got(?=ta)|gim(?=me)|lem(?=me))(?:not|na|ta|me)"),
        ("", f"({word}){ending}"),
        ("", f"([A-Za-z]*[A-MO-Za-mo-z]){negation}"),
        ("", word),
        ("ending", f"({ending}|{negation})[^A-Za-z]"),
        ("", r"(?i)['’](?:em|till?|cause|n['’]|n(?=\s)|[2-9]0s|\d\d(?=\s))"),
        ("", rf"[A-HJ-XZn]['’]{letter}{{2,}}"),
        ("quotes", "[`‘’“”]{2}"),
        ("", r"([yY]['’])[A-Za-z]"),
        ("", r"https?://[^\s\"<>|()]+[^\s\"<>|.!?(){},-]"),
        ("", r"[A-Za-z0-9][^\s\"<>|(){}]{0,63}@(?:[^\s\"<>|(){}.]+\.)*[^\s\"<>|(){}.]+"),
        ("", r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)"),
        ("fraction", r"\d{1,4}[- \xa0]\d{1,4}/\d{1,4}"),
        ("", f"{slashed}(?:/{slashed}){{1,2}}"),
        ("", r"(?:[A-Za-z]\.){2,}"),
        ("", rf"[A-Za-z]\.(?!\s+(?:{_capitalised(_SENTENCE_STARTERS)}|{tag})\s)"),
        ("", rf"(?:{_any_case(_ABBREVIATIONS)}|{_capitalised(_CAPITALISED_ABBREVIATIONS)})\."),
        ("", rf"({_any_case(_ABBREVIATIONS_BEFORE_DIGITS)}\.)\s?\d"),
        ("", rf"((?:{word}|{joined})\.)[,;:]"),
        ("", joined),
        ("", r"[A-Za-z0-9][A-Za-z0-9.,]{0,200}(?:-[A-Za-z0-9]+)+"),
        ("", r"[A-Z]+(?:[+&][A-Z]+)+|[A-Z]+\$|(?i:c\+\+|[cf]#)"),
        ("smiley", r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])[^A-Za-z0-9]"),
        (
            "",
            rf"\.{{3,}}|-{{2,}}|[?!]+|\*+|#{letter}+|@[A-Za-z_][A-Za-z_0-9]*|#+|_+|@+|''|<<|>>|&(?:amp|lt|gt);",
        ),
        ("", r"\S"),
    ]
    return [(kind, re.compile(pattern)) for kind, pattern in rules]


def one_line(text: str) -> str:
    """The text without what would make the Java programs lose their place or fail to read it."""
    return _SURROGATE.sub("\ufffd", _LINE_BREAKS.sub(" ", text))


def ptb_lines(texts: Sequence[str]) -> list[str]:
    """Tokenise texts as the lines of one file: whether ``B.`` keeps its stop depends on the next line."""
    return [_tokenise(text, _following(texts, at) if "." in text else "") for at, text in enumerate(texts)]


def _following(texts: Sequence[str], index: int) -> str:
    """The lines after one, as far as the first word and the character after it, where they matter."""
    if not _LOOKS_AHEAD.search(texts[index].rstrip()[-8:]):
        return ""
    lines = []
    for at in range(index + 1, len(texts)):
        lines.append(texts[at])
        if texts[at].strip():
            return "\n".join(lines + [""] * (at + 1 < len(texts)))[:200]
    return ""


@memoised
def _tokenise(text: str, following: str) -> str:
    if _PLAIN_RUN.fullmatch(text):
        return " ".join(text.lower().split())
    # CoreNLP reads a character beyond U+FFFF as two halves, and drops both.
    line = _ASTRAL.sub("\ufffd", one_line(text))
    source = f"{line}\n{following}"
    tokens, position = [], 0
    while (start := _NEXT.search(source, position)) and start.start() < len(line):
        if run := _PLAIN_RUN.match(line, start.start()):
            tokens += run[0].split()
            position = run.end()
            continue
        plain = _PLAIN_WORD.match(source, start.start())
        if plain and not (plain["stop"] and (len(plain[1]) == 1 or plain[1].lower() in _MAY_KEEP_STOP)):
            tokens.append(plain[1])
            position = plain.end()
            continue
        token, position = _longest(source, start.start())
        if not _DROPPED.fullmatch(token):
            tokens.append(token)
    return " ".join(tokens).lower()


def _longest(source: str, position: int) -> tuple[str, int]:
    matches = [(kind, match) for kind, rule in _rules() if (match := rule.match(source, position))]
    kind, match = max(matches, key=lambda found: found[1].end())
    token = match[match.lastindex or 0]
    end = position + len(token)
    if kind == "ending":
        token = token.replace("’", "'")
    elif kind == "quotes":
        token = token.translate(_QUOTES)
    elif kind == "fraction":
        token = token.replace(" ", "\xa0")
    elif kind == "smiley":
        token = token.replace("(", "-lrb-").replace(")", "-rrb-")
    return _RENAMED.get(token, token), end
