"""The answer that prose states, first or as its conclusion.

A clause states an answer if it names one, and only one, as the answer. Whatever else the prose mentions
can withhold that answer, but is never chosen in its place.
"""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterator, Set
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.cues import CONCLUDING, GRAMMAR, PREPOSITIONS, cue
from spatial_evals.scorers.answers.reading import Kind, T

SLOT = "\ue000"  # stands for a mention; `cleaned` removes it from replies
LONGEST_PROSE = 20_000  # characters; of a longer text, only a conclusion near the end is read
_WINDOW = 200  # characters on each side of a mention

_WORD = rf"(?:(?<=trash )|(?!(?:{GRAMMAR})\b))[\w'-]+"
_NAME = rf"[ :]*(?:therefore |thus )?(?:{_WORD} ){{0,4}}[(\"']?$"  # "the tall chair (" before its id
_REFERS = "(?:corresponds|refers) to"
_CALLED = "(?:identified|label+ed|marked) (?:as|by)"
_IS = rf"(?:\b(?:is|are|be|was)\b(?: {_CALLED})?|{_REFERS}|has(?= $)|'s|[:=≈是为])"
IDENTIFIED = cue(_IS + _NAME)
_GAP, _LEAD = rf"[)\"]?(?: {_WORD}){{0,2}}", rf"(?:{_WORD} ){{0,3}}[(\"]?"
_ALTERNATIVES = cue(rf"{_GAP},? \(?n?or (?:(?:{PREPOSITIONS}) )?{_LEAD}| ?[/或×x] ?| by | to ")
_SERIES = cue(rf"{_GAP}(?:,? (?:and|&)|,) {_LEAD}|[, \n]| ?和 ?")
_BETWEEN = cue(r"\W*(?:(?:and|or|then|the|[a-j])\b\W*)*")
_RESTATES = cue(rf"[ :,.\"()-]{{0,4}}(?:(?:the|option|point|picture|box) )?\(?|{_GAP} \(")  # "(B) the sofa"
_VERB = cue(rf"[)\"]?(?: \([^()]*\))? (?:is|was|has|does|more|best|\w+ly|(?!{PREPOSITIONS})[a-z]+[^s\W]s)\b")
_INSERTED = cue(
    rf" \([^(){SLOT}]*\)|(?<=\bis),(?: \w+){{1,3}},"
    rf"|(?<=[{SLOT})]), [^,.{SLOT}]*,(?= (?!as |th|its|whereas)(?:\w+s|more|best) )"
    rf"|, (?:who|which|\w+ed) [^,.{SLOT}]*,(?= (?:is|are|appears) )"
)
_ASIDE = (
    r"because|since|although|though|unlike|than|compared|rather|instead|due to|given|except|apart from"
    rf"|followed by|despite|where|as(?! the (?:target|answer|correct|best|\w+ing)\b)"
    rf"(?= (?:it|its|they|the|this|there|both|evid\w+|indicated|seen|shown|{SLOT}) )"
)
_CLAUSE = cue(
    rf"(?<!\bis)(?<!\bbe)[,;] | [-–—] |(?<!\bis) (?=(?:{_ASIDE}|but|yet|while|whereas|so|making"
    rf"|not(?= {_LEAD}{SLOT})|and(?= (?:it|is|the|there|thus|therefore|hence|(?:\w+ )?{SLOT}) ))\b)"
)
_IS_ASIDE = cue(
    rf"\W*(?:{_ASIDE}|as(?! a result)|to \w+|comparing|between|among|of|(?-i:While)"
    r"|this (?:is|can be) (?:\w+ ){0,2}(?:because|by|from|as|in)|this is evident)\b"
)
_CONCEDES = cue(r"\W*(?:but|yet|however|nevertheless)\b")
_CONDITION = cue(r"\b(?:if|unless|otherwise|suppose|whether|alternatively)\b|如果")
_TENTATIVE = cue(
    r"\b(?:could|might|may|maybe|perhaps|possibly|either|tempting|at first|initially|considered|partially"
    r"|partly|let|let's|need to (?:check|find|look)|for example|(?:second|next)[ -](?:best|\w+est))\b"
    rf"|\bor (?:an? |the )?{SLOT}"
)
_ONE_MORE = cue(rf"\b(?:also|as well|equally|likewise)\b|{SLOT} too\b|^so (?:does|do|is|are)\b")
_REFERS_BACK = cue(r"^(?:(?:so|thus|therefore|and|but) )*(?:it(?: is)?|is|making it|which (?:is|makes it))\b")
_DETAILS = cue(r" (?:that|which|with|without|by|when)\b.*")
_LANDMARK = cue(
    rf"(?:(?<!refers )(?<!referring )(?<!corresponds )(?<!points )(?<!go )\b(?:{PREPOSITIONS}|such as) "
    rf"(?:{_WORD} ){{0,4}}\(?|[在离比] ?|\b(?:{cues.ROLES})\b[^,]{{0,30}})$"
)
_BEST = (
    r"correct|best|better|answer|target|intended|described|referred|selected|chosen|corresponding|matching"
    r"|right (?:answer|choice|option|one)|mo(?:st|re) (?:probable|plausible|suitable|appropriate|accurate)"
    r"|(?:most )?likely(?: (?:match|candidate|choice|option|one)|\W*$)"
)
_CHOSEN_BEFORE = cue(
    r"(?:\b(?:i|we)(?:'d|'ll| \w+){0,2} (?:choose|chose|pick(?:ed)?|select(?:ed)?|prefer|go with|guess|lean)"
    r"(?: towards?)?|选择?|\b(?:you're|you are|user is) (?:looking for|describing|referring to)"
    rf"|\b(?:this|that|which|it|description)(?: most| best)?(?: \w+ly)? (?:leaves|matches|{_REFERS})"
    rf"|(?:\b(?:{_BEST}|corresponds|matches|fits|choose|choice|pick|in question|looking for|result|list)\b"
    rf"|目标)[^{SLOT}]{{0,120}}{_IS}){_NAME}"
)
_CHOSEN_AFTER = cue(
    r"^.{0,40}?\b(?:is|are|be|as|seems?)(?: \w+ly| therefore| thus)? "
    rf"(?:the |a |my )?(?:(?:\w+ ){{1,2}}(?=described|referred))?(?:{_BEST}|match)\b|正确"
    r"|^[)\" ]*(?:\w+ ){0,3}?(?:(?:best|better|mo(?:re|st) (?:accurate|precise)ly) \w|correspond"
    r"|(?:match|fit|satisf)\w*(?:\W*$| (?:\w+ ){0,4}(?:best|better|descri|query|condition|mo\w\w closely)))"
)
_MOVES_ON = cue(r"\b(?:but|now|next(?! to| \w+est)|step|latter|former|(?:description|query) (?:\w+s|is))\b")
_NAMES_IT = cue(rf"(?:{_WORD} ){{2,4}}(?:is|has) (?:\w+ )?{SLOT}\.?")  # "The only window is #2", and #4 by it
_BROKEN_OFF = cue(
    rf"(?:[,:=(\[]|\b(?:and|but|so|the|a|is|are|be|has|which|should|seems|about|roughly|{PREPOSITIONS}))\Z"
    r"|\[[^\]]{0,300}\Z"
)


class Claim(IntEnum):
    """What a clause says of the one answer that it names."""

    DENIED = -1
    NAMED = 0
    PLAIN = 1  # "The lamp on the desk is #4", which may be a step towards another answer
    ASKED = 2  # it answers in the question's terms
    CHOSEN = 3  # "is the correct one"


@dataclass(slots=True, eq=False)
class Clause:
    value: Any  # None for several, as in "3 or 5"
    claim: Claim
    text: str
    sentence: int
    concludes: bool  # it follows "so" or "therefore"
    turns: bool  # it follows "but" or "however"


class Stated(Kind[T]):
    """A kind of answer that can be recognised inside a sentence."""

    many = False  # several mentions can make one answer
    is_placed = True  # it can stand for a place, and so be a landmark for another
    asked: Set[str] = frozenset()  # the stems of the question

    @abstractmethod
    def mentions(self, text: str) -> Iterator[tuple[int, int, T | None]]:
        """The start, end and value of each, in order. None is a mention that is no single answer."""

    @abstractmethod
    def claim(self, before: str, after: str) -> Claim:
        """What the words around a mention say of it, where they neither choose nor deny it outright."""

    def explains(self, answer: str, gap: str, rest: str, marked: bool) -> bool:
        rest, gap = rest[:_WINDOW].replace("**", ""), gap.strip("* ")
        is_weighed = re.match(r"(?:it is )?(?:is|are|was|too|wrong|incorrect)\b", rest, re.I) and not marked
        is_another = gap in (":", "-", "–", "—") and self.bare(rest) not in (None, self.bare(answer))
        if cues.OR.match(rest) or is_weighed or is_another:
            return False
        # "3, 5" goes on; "B, A is too far" and "7, next to #3" have ended.
        start, end, _ = next(self.mentions(rest), (0, 0, None))
        is_series = end and _SERIES.fullmatch(f", {rest[:start]}") and not _VERB.match(rest, end)
        return gap not in (",", ";") or not is_series

    def is_list(self, text: str) -> bool:
        if len(text) > 10 * _WINDOW or ("\n" not in text and self.bare(text) is not None):
            return False
        found = list(self.mentions(text))
        edges = [0, *(edge for mention in found for edge in mention[:2]), None]
        gaps = " ".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        entries = {value for *_, value in found}.union(re.findall(r"\b[A-J]\b", gaps))
        return len(entries) > 1 and bool(_BETWEEN.fullmatch(gaps))

    def repeats(self, answer: T, text: str) -> bool:
        return answer in self.named(text)

    def named(self, text: str) -> list[T | None]:
        """Each answer that the text names by itself, and not as one of a series or of alternatives."""
        return self._skeleton(text)[1]

    def denies(self, answer: T, text: str) -> bool:
        """Whether all that the text says of this answer is against it."""
        return {c.claim for c in self._clauses(text)[0] if c.value == answer} == {Claim.DENIED}

    def contradicts(self, answer: T, text: str) -> bool:
        least = (Claim.PLAIN, Claim.CHOSEN) if self.is_placed else (Claim.NAMED, Claim.ASKED)
        last = [c for c in self._clauses(text)[0] if c.claim >= least[not c.concludes]][-1:]
        return any(c.value is not None and not self.same(answer, c.value) for c in last)

    def stated(self, text: str, marked: bool = False, outright: bool = False) -> T | None:
        if marked:  # what follows a mark is a conclusion and, if it names no other, the choice
            text = f"So {'the answer is ' * (len(self.named(text)) == 1)}{text}"
        clauses, sentences = self._clauses(text)
        stating = [c for c in clauses if c.claim > Claim.NAMED]
        concluding = [c for c in stating if c.concludes]
        own = concluding[-1] if concluding else max(stating, key=lambda c: c.claim, default=None)
        if own is None or own.value is None:
            return None
        at, rest = clauses.index(own), " ".join(sentences[own.sentence :]).partition(own.text)[2]
        earlier = [c for c in clauses[:at] if c.claim > Claim.DENIED and self.is_rival(c, own)]
        later = [c for c in clauses[at + 1 :] if c.claim > Claim.DENIED and self.is_rival(c, own)]
        if own.claim == Claim.PLAIN:  # so little said must open the reply or end it
            is_last = own.text.rstrip(' .)"').endswith(SLOT) and not (later or cues.stems(rest))
            is_in_place = is_last or (own.sentence == 0 and not earlier)
        else:
            is_in_place = not earlier or all(c.sentence == own.sentence for c in later)
        is_firm = own.claim == Claim.CHOSEN
        if not (own.concludes or is_firm or (is_in_place and not outright and len(text) <= LONGEST_PROSE)):
            return None
        is_open = (self.many or not is_firm) and (_BROKEN_OFF.search(rest[-400:]) or self.goes_on(own, rest))
        is_withdrawn = any(c.turns and c.claim < 0 and c.value == own.value for c in clauses[at + 1 :])
        if is_open or is_withdrawn or cues.declines(rest) or self._is_contested(own, earlier, later):
            return None
        return own.value if self.stands(own.value, own.text + rest) else None  # type: ignore[no-any-return]

    def is_rival(self, other: Clause, own: Clause) -> bool:
        """Whether another clause speaks for another answer."""
        return bool(other.value != own.value)

    def goes_on(self, own: Clause, rest: str) -> bool:
        """Whether the text after a statement shows that it was only a step."""
        is_landmark = _NAMES_IT.fullmatch(own.text) and re.search(rf"\b(?:{PREPOSITIONS}) it\b", rest)
        return self.is_placed and bool(is_landmark or _MOVES_ON.search(rest))

    def _is_contested(self, own: Clause, earlier: list[Clause], later: list[Clause]) -> bool:
        if own.concludes:  # it settles all before it but a firmer choice, or as firm a one in its sentence
            beside = [c for c in earlier if c.concludes and c.sentence == own.sentence]
            if not self.is_placed and own.claim <= (Claim.ASKED if own.sentence else Claim.PLAIN):
                beside += [c for c in earlier if c.sentence == 0]  # nor does it undo an opening choice
            earlier = beside + [c for c in earlier if c.claim > own.claim]
        if any(c.claim >= own.claim for c in earlier + later):
            return True
        if self.many or self.is_placed:  # "The window is #9. The chair under it is #14."
            return any(self.many or c.text.rstrip(" .").endswith(SLOT) for c in later)
        is_near = (c.turns or c.concludes or (c.claim and c.sentence == own.sentence) for c in later)
        return own.claim < Claim.CHOSEN and any(is_near)

    def _skeleton(self, text: str) -> tuple[str, list[T | None]]:
        """The text with one slot for each mention or series of mentions, and the slots' values."""
        text = text[-LONGEST_PROSE:].replace("**", "").strip()
        parts, values, position = [], list[Any](), 0
        for start, end, value in self.mentions(text):
            gap, previous = text[position:start], values[-1] if values else None
            is_near = values and len(gap) < 80
            if is_near and previous == value and _RESTATES.fullmatch(gap):
                end += "(" in gap and text[end : end + 1] == ")"
            elif is_near and _ALTERNATIVES.fullmatch(gap):
                values[-1] = value if previous == value else None
            elif is_near and _SERIES.fullmatch(gap) and not _VERB.match(text, end):
                values[-1] = previous + value if self.many and None not in (previous, value) else None  # type: ignore[operator]
            else:
                parts += [gap, SLOT]
                values.append(value)
            position = end
        return _INSERTED.sub("", "".join([*parts, text[position:]])), values

    def _clauses(self, text: str) -> tuple[list[Clause], list[str]]:
        """Each main clause that names an answer, and the skeleton's sentences."""
        skeleton, values = self._skeleton(text)
        remaining, clauses, sentences = iter(values), list[Clause](), cues.sentences(skeleton)
        for number, sentence in enumerate(sentences):
            concludes = turns = is_open = is_aside = False
            own: list[Clause] = []
            head, colon, tail = sentence.partition(": ")  # what follows an answer and a colon explains it
            is_explained = colon and SLOT in _CLAUSE.split(head)[-1] and not head.endswith((" is", " be"))
            for part in _CLAUSE.split(f"{head}, as {tail}" if is_explained else sentence):
                named = [next(remaining) for _ in range(part.count(SLOT))]
                concludes |= (is_outcome := bool(CONCLUDING.search(part)))
                is_aside = is_aside and part.startswith(("and ", "while ")) and not is_outcome
                if is_condition := _CONDITION.search(part):  # unless it only repeats the question
                    is_open |= bool(named) or not (concludes or self.echoes(part))
                if (is_aside := is_aside or bool(_IS_ASIDE.match(part))) or is_condition:
                    continue
                if _CONCEDES.match(part):  # what came before it was only granted
                    turns, concludes = True, False
                    for granted in (c for c in own if Claim.NAMED < c.claim < Claim.CHOSEN):
                        granted.claim = Claim.NAMED
                is_unclear = not own or (part.startswith("which") and own[-1].text.count(SLOT) > 1)
                said = part if named or is_unclear else _REFERS_BACK.sub(f"{SLOT} is", part)
                is_alone = part == sentence and len(part) < 10 and part.rstrip(".").endswith(SLOT)
                if found := self._weighed(said, named or [c.value for c in own[-1:]], concludes or is_alone):
                    is_unsure = is_open or _TENTATIVE.search(part) or sentence.endswith("?")
                    claim = min(found[1], Claim.NAMED) if is_unsure else found[1]
                    own.append(Clause(found[0], claim, part, number, concludes, turns))
            clauses += own
        return clauses, sentences

    def echoes(self, text: str) -> bool:
        """Whether the text is mostly in the question's words."""
        own = cues.stems(text)
        return len(own & self.asked) >= max(2, 0.7 * len(own))

    def _weighed(self, part: str, named: list[T | None], concludes: bool) -> tuple[T | None, Claim] | None:
        """The answer that a clause is about, landmarks aside, and what it says of that."""
        pieces, places = part.split(SLOT), list(range(part.count(SLOT)))
        own = [at for at in places if not _LANDMARK.search(pieces[at][-_WINDOW:])]
        if not (own := own if own or self.is_placed else places):
            return None
        before, after = " it ".join(pieces[: own[-1] + 1])[-_WINDOW:], " it ".join(pieces[own[-1] + 1 :])
        is_one = not _ONE_MORE.search(part) and all(named[at] == named[own[0]] for at in own)
        value, after = named[own[0]] if is_one else None, after[:_WINDOW]
        claim = self.claim(before := CONCLUDING.sub("", before).lstrip(" ,"), after)
        if claim == Claim.DENIED or cues.DENIAL.search(f"{before} {_DETAILS.sub('', after)}"):
            return value, Claim.DENIED
        if _CHOSEN_BEFORE.search(pieces[own[-1]][-_WINDOW:]) or _CHOSEN_AFTER.search(after):
            return value, Claim.CHOSEN
        is_all = not after.strip(' .)"') and (before.count(" ") < 2 or IDENTIFIED.search(before))
        # "So B completes it" chooses, and "so B is behind it" does not.
        acts = not self.is_placed and _VERB.match(after) and not re.match(r" (?:is|appears|lies) ", after)
        is_all = is_all or (before.count(" ") < 2 and (acts or after.startswith(" is the ")))
        return value, Claim.PLAIN if concludes and is_all and claim == Claim.NAMED else claim
