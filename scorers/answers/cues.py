"""The words by which prose chooses, rejects, hedges or only points at something.

A pattern for the text before a mention ends at the mention, and one for the text after it starts there.
"""

from __future__ import annotations

import re
from functools import partial

from spatial_evals.scorers.answers.words import VERBS

SLOT = "\ue000"  # stands for a mention; `cleaned` removes it from replies

_cue = partial(re.compile, flags=re.I)

PREPOSITIONS = (
    "to|of|on|in|at|by|from|near|nearest|beside|besides|between|behind|under|underneath|beneath|below|above"
    "|over|atop|inside|within|against|along|alongside|around|opposite|across|toward|towards|onto|facing"
    "|touching|containing|holding|supporting|among|amongst|than|unlike|versus|except|like|with"
)
ROLES = "anchor|landmark|reference"
CONNECTIVES = "and|or|but|not|so|because|since|as|which|that|while|if|then|thus|therefore"
_WORD = rf"(?!(?:{VERBS}|{CONNECTIVES}|{PREPOSITIONS})\b)[\w'-]+"
_BE = r"(?:\b(?:is|are|be|was)|'s|[:=≈是为])"
_NAMED = rf"[ ,:]*(?:{_WORD},? ){{0,5}}[(\"']?$"  # "the tall chair (" before its id
_SUPERLATIVE = r"(?:(?:clos|near|farth|furth|larg|bigg|small|tall|short|high|low|long|wid)e(?:st|r)|\w+most)"
_LIKELIEST = r"mo(?:st|re) (?:likely|probable|plausible|suitable|appropriate|reasonable|accurate)"
_NOT = r"(?:\bnot|n't|\bcannot|\bnever)"
_FIT = r"(?:match|fit|satisf|meet|qualif|correspond|align)"
_RIGHT = r"(?:answer|target|match|choice|fit|candidate|option|one|object)"

_SENTENCE = re.compile(r"(?<=[.!?;]) |(?<!:)\n+|\n+(?=- )")
CLAUSE = _cue(
    r"(?<!\bis),? (?=(?:but|while|whereas|although|though|however|because|since"
    r"|so(?! (?:does|do|is|are)\b)|therefore|thus|hence"
    rf"|which|making|matching|fitting|for a total|as (?:it|they|the(?! description \w+s\.)|this|{SLOT})"
    rf"|and (?:it|is|the|{SLOT}))(?!\w))"
    rf"|, (?=(?:it|this|i|not|only)\b|所以|因此|它"
    rf"|(?:the )?(?:\w+ ){{0,2}}\(?{SLOT}\)? \w|the (?:\w+ ){{1,6}}is\b)"
)
CONCLUDING = _cue(
    r"^\W*(?:and )?so\b(?! (?:does|do|is|are|far)\b)"
    r"|\b(?:therefore|thus|hence|consequently|overall|in (?:total|summary|short)"
    r"|conclusion|conclude|total of|altogether|final(?! step))\b|所以|因此|综上"
)
ASIDE = _cue(r"(?:while|whereas|although|though|because|since|as|but)\b")
CONDITION = _cue(r"\b(?:if|unless|otherwise|suppose|whether|alternatively|at first|initially)\b|\?|如果")
REFERS_BACK = _cue(
    r"\W*(?:(?:but|however|so|therefore|thus|hence|and|as|because|since),? )?"
    r"(?:it|this(?! (?!object|one)\w+ is\b)|which|making|matching|fitting|is|does|has)\b|but\b"
)
IDENTIFIES = _cue(r"\bit is the (?!other|farther|further|wrong)")
NEW_SUBJECT = _cue(r"(?:(?:and|while|whereas) )?(?:the|another)\b")
BUT = _cue(r" (?:but|however)\b")

_GAP = rf"\)?(?: {_WORD}){{0,2}}"
_LEAD = rf"(?:{_WORD} ){{0,3}}\(?"
ALTERNATIVES = _cue(rf"{_GAP},? \(?or {_LEAD}| ?[/或] ?")
SERIES = _cue(rf"{_GAP}(?:,? (?:and|&)|,) {_LEAD}|,| ?和 ?")
LIKEWISE = _cue(rf"\b(?:so|as) (?:does|do|is|are) {_LEAD}{SLOT}|{SLOT}\)? (?:too|as well)\W*$")
VERB = _cue(r"\)? (?:is|was|has|does|fits|matches|stands|sits|lies|seems|appears)\b")
OR = _cue(r"\W{0,4}(?:or|maybe|perhaps|possibly)\b")
OPERAND = _cue(rf" ?(?:[×*+/x-]|by) ?{SLOT}")
COPULA = _cue(rf"{_BE}{_NAMED}")

COMPARED = _cue(
    rf"(?:\b(?:than|unlike|versus|except|compared (?:with|to)|instead of|rather than)"
    rf"|{SLOT} ?(?:[×*+/x]|by)) ?$"
)
LANDMARK = _cue(
    rf"(?:\b(?:{PREPOSITIONS}|mentions|mentioning|such as) (?:{_WORD} ){{0,4}}\(?"
    r"|[在离比] ?)$"
    rf"|\b(?:{ROLES})\b(?:[^,]{{0,30}}|[^,]{{0,30}}\bis [\w ]{{1,30}}, ?)$"
)
AS_LANDMARK = _cue(
    rf"\)?(?:的|旁|附近)|[^,{SLOT}]{{0,30}}\b(?:is|as|matches) (?:the|an?|our|my) (?:{ROLES})\b"
)
# "beside the piano, #7, stands"
APPOSED = _cue(rf"\b(?:{PREPOSITIONS}) (?:{_WORD} ){{0,3}}{_WORD}, (?:{_WORD} )?$")
CHOOSES = _cue(
    r"(?:\b(?:i|we)(?:'d|'ll| would| will)? (?:choose|chose|pick|select|say|guess|estimate)"
    r"|\bgo(?: with)?|\btotal of|\bleaves|\bleaving"
    rf"|\b(?:refers|referring|corresponds|corresponding|points) to|\bmust be|[选選]择?){_NAMED}"
)
CHOSEN_BEFORE = _cue(
    r"(?:\b(?:answer|target|correct|best|described|referred|selected|chosen|intended|total|result|estimate"
    rf"|{_LIKELIEST}|in question|looking for)\b|目标|正确)"
    rf"[^,{SLOT}]{{0,70}}{_BE}{_NAMED}"
)
CHOSEN_AFTER = _cue(
    r"\b(?:is|are|be|as|it)(?: \w+ly| therefore| thus)? (?:correct\b|right\W*$"
    r"|the (?:correct|answer|target|best"
    rf"|intended|described|right (?:answer|choice|option)|{_LIKELIEST}"
    rf"|\w+ (?:being )?(?:described|referred|in question|meant)|(?:closest|only) match))"
    rf"|\bis (?:selected|chosen|{_LIKELIEST})\b|^\)? the (?:correct|answer|target|best)\b"
    rf"|\bbest {_FIT}|\b{_FIT}\w* (?:\w+ ){{0,3}}best\b|正确|^[ :–—-]+correct\b"
)
_FITS = rf"\b{_FIT}(?:e?s|ing|ting|ies|y)?\b(?! (?:with |to )?{SLOT})|\bconsistent with\b"
FITS_IN_PART = _cue(_FITS)
FITS = _cue(
    rf"(?:{_FITS})(?:\W*$|,| (?:better|well|perfectly)"
    rf"| (?:\w+ ){{0,4}}(?:descri|criteri|query|condition|requirement))"
    r"|\bas (?:described|specified|required|the description)\b"
)
FITS_BEFORE = _cue(
    rf"\b{_FIT}\w*\b[^,{SLOT}]{{0,50}}{_BE}{_NAMED}|\b(?:box|list)(?: \w+)? ?{_BE} ?$"
    rf"|^(?:it|this|that|which|the description) (?:matches|fits) {_LEAD}$"
)
SINGLED_BEFORE = _cue(rf"\b(?:{_SUPERLATIVE}|one)\b[^,]{{0,70}}{_BE}{_NAMED}|\b(?:only|it is|it's) {_LEAD}$")
SINGLED_AFTER = _cue(
    rf"{_GAP}(?: \([^()]*\))? (?:is|has|stands|sits|lies|hangs)(?: \w+ed)? "
    rf"(?:the (?:only )?one\b|the only \w+ \w+ \w+|(?:the )?(?:\w+ )?{_SUPERLATIVE}\b)"
)
HEDGE = _cue(r"\b(?:could|might|may|also|another|second|next best|partly|partially)\b")

DENIED_BEFORE = _cue(
    rf"(?:{_NOT}(?: be| choose| pick| match| fit)?|\b(?:neither|nor|exclud\w+|eliminat\w+|discard\w*|ignor\w+"
    rf"|(?:rules?d?|left|leave) out)|\bnone of(?: the \w+)?|不是|不[选選]择?|排除) ?{_LEAD}$"
)
_DENIED = (
    rf"{_NOT}(?: \w+ly| quite| seem to)? (?:{_FIT}|(?:be )?(?:correct|right\W*$|it\W*$|an? \w+\W*$"
    rf"|(?:the|an?) (?:\w+ )?{_RIGHT}\b))|\b(?:can't|cannot) be\b|\bfails?\b"
    r"|\b(?:wrong|incorrect|excluded|eliminated|ruled out|rejected|unlikely|less likely|impossible|too \w+)\b"
    r"|\bis out\W*$|不对|错误|不正确"
)
DENIED_AFTER = _cue(_DENIED)
AGAINST = _cue(rf"{_NOT}\b|\b(?:no|nowhere|far|farther|further|outside|the other|would(?! be))\b")
AGAINST_OPENING = _cue(rf"(?:it |this |which )?(?:is |does )?(?:{_DENIED})|(?:is|are|was)\b")
_POSSIBILITY = _cue(
    r"\b(?:if|unless|could|might|may|maybe|perhaps|possibl[ey]|runner-up)\b"
    r"|\bnot (?:\w+ )?(?:sure|certain)|\?"
)

_REFUSAL = _cue(
    r"\b(?:(?:i|we)(?: am|'m)? (?:\w+ly )?(?:can ?not|can't|could ?n[o']t|unable|not able|not sure"
    r"|do(?: not|n't) (?:know|have))"
    r"|(?:not possible|impossible|hard|no way) to (?:say|tell|determine|answer|know)"
    r"|can(?:not|'t) be (?:determined|answered|identified)"
    r"|(?:not enough|insufficient) (?:information|context)"
    r"|need more (?:information|context|detail)|does not (?:provide|contain) enough)|无法(?:确定|判断|回答)"
)
_GOES_ON = _cue(
    rf"\b(?:but|however|likely|probably|guess|typically|usually|estimate is)\b|{SLOT}[^\n]*\bbest\b"
)


def sentences(text: str) -> list[str]:
    """A line that ends in a colon goes on in the next, unless a list follows."""
    return [sentence.replace("\n", " ") for sentence in _SENTENCE.split(text.replace(":\n\n", ":\n"))]


def declines(text: str) -> bool:
    """Whether the text says that it cannot answer, and makes no guess after that."""
    found = _REFUSAL.search(text)
    return found is not None and not _GOES_ON.search(text, found.end(), found.end() + 2000)


def is_hedged(text: str) -> bool:
    """Whether the text only raises a possibility."""
    return bool(_POSSIBILITY.search(text))
