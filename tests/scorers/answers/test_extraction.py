import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.scorers.answers.extraction import extract, is_cut_off


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("chair", "chair"),
        ("  Brown chair.\n", "Brown chair"),
        ("1.5", "1.5"),
        ("3 o'clock.", "3 o'clock"),
        ('"left".', "left"),
        ("<think>It may be the desk.</think>\n\ntable", "table"),
        ("It may be the desk.\n</think>\ntable.", "table"),
        ("<think>a</think>b<think>c</think>lamp", "lamp"),
        ("lamp<think>or is it?</think>", "lamp"),
        ("[THINK]hmm[/THINK]two", "two"),
        ("<|channel|>analysis<|message|>hmm<|end|><|channel|>final<|message|>two<|return|>", "two"),
        ("<think>Answer: desk</think>bed", "bed"),
        ("The desk is nearer.\nAnswer: desk\nI hope that helps.", "desk"),
        ("Answer: desk. No, wait.\nFinal answer: bed.", "bed"),
        ("**Answer:** left", "left"),
        ("**Answer: left**", "left"),
        ("**Answer**: **left**.", "left"),
        ("### Answer:\n\nleft", "left"),
        ("So the answer is **two**, as the third is a stool.", "two"),
        ("The answer is no.", "no"),
        ("The answer is left. The desk stands at 90 degrees.", "left"),
        (r"Thus $\boxed{\text{dark brown}}$.", "dark brown"),
        ("Final answer:\n\\[\n\\boxed{3}\n\\]", "3"),
        (r"The final answer is $\boxed{3}$", "3"),
        ("<answer>window</answer>", "window"),
        ('```json\n{"reason": "near", "answer": "sofa"}\n```', "sofa"),
        ("The chair behind you is **red**.", "red"),
        ("**Reasoning:** it is nearest.\n\n**door**", "door"),
        ("The **desk** is nearer than the **bed**.\n\n**desk**", "desk"),
        ("Either **left** or **right**.", "Either left or right"),
        ("```\nsofa\n```", "sofa"),
        ("yes<|im_end|>", "yes"),
        ("The table is round.", "The table is round"),
        ("<|START_THINKING|>desk<|END_THINKING|><|START_RESPONSE|>left<|END_RESPONSE|>", "left"),
        ("<|channel>thought\ndesk<channel|>left", "left"),
        ("Thinking...\ndesk\n...done thinking.\n\nleft", "left"),
        ("<think>desk</think>left<｜end▁of▁sentence｜>", "left"),
        ("<REASONING>desk</REASONING><CONCLUSION>left</CONCLUSION>", "left"),
        ("It is at 9 o'clock.\n\n**Final Answer**\nleft", "left"),
        ("### Answer\r\n- left", "left"),
        ("**Reasoning**\nThe desk is at (1, 2).\n\nleft", "left"),
        ("**Step 1**\nThe desk is **left** of me.", "left"),
        ("Yes.\n\nExplanation: the **door** is open.", "Yes"),
        ("**No**, the door is to your **left**.", "No"),
        ("No, the door is **not** open.", "No, the door is not open"),
        ("**red**, **white** and **blue**", "red, white and blue"),
        ("chair\ntable\nlamp", "chair table lamp"),
        ("Sure!\n\nstep stool", "step stool"),
        ("Answer: left (the desk is at 9 o'clock)", "left"),
        ("The answer is two, as the third is a stool.", "two"),
        ("The answer is **left**, not **right**.", "left"),
        ("Answer: left\nI hope the answer is helpful.", "left"),
        ("Answer: left\n\nQuestion: What is behind me?\nAnswer: desk", "left"),
        ("Let me see.\nQuestion: What is behind me?\nAnswer: desk", "desk"),
        ("Answer: T.V. Stand", "T.V. Stand"),
        (r"Answer: \(2\)", "2"),
        (r"\boxed{\textbf{\text{left}}}", "left"),
        ("<answer><b>left</b></answer>", "left"),
        ("{'answer': 'left'}", "left"),
        (r'{"answer": "caf\u00e9 table"}', "café table"),
        ("```text\nleft\n```", "left"),
    ],
)
def test_phrase(reply, answer):
    assert extract("phrase", reply) == answer


@pytest.mark.parametrize(
    "reply",
    ["", " \n", ".", "...", "Answer:", "**", r"\boxed{}", "<think>never ends", "<think>a</think>", "🙂"],
)
def test_a_reply_without_an_answer_is_unparsed(reply):
    assert extract("phrase", reply) is None
    assert extract("letter", reply) is None


def test_only_an_open_trace_is_cut_off():
    assert is_cut_off("<think>Answer: desk, but")
    assert not is_cut_off("<think>a</think>desk")
    assert not is_cut_off(["<think>"])


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("b.", "B"),
        ("(c)", "C"),
        ("D) (1.0, 2.0, 0.5)", "D"),
        ("Answer: (B), closer than C", "B"),
        ("Answer: B, A is too far", "B"),
        ("The answer is A because it is nearest.", "A"),
        ("A chair stands there, so option C.", "C"),
        ("A is too far, so I choose D", "D"),
        ("The closest option is B, not A.", "B"),
        ("<think>A? D?</think>**C**", "C"),
        ("Answer: option (B)", "B"),
        ("C\n\nA and B are too far from the desk.", "C"),
        ("The answer is option b.", "B"),
        ("Not A. B.", "B"),
        ("B or C", None),
        ("A, B, C, D", None),
        ("A chair", None),
        ("E", None),
    ],
)
def test_letter(reply, letter):
    assert extract("letter", reply) == letter


def test_text_loses_only_its_reasoning():
    assert (
        extract("text", "<think>hm</think> A **red** truck. Answer: none.")
        == "A **red** truck. Answer: none."
    )


PIECES = [
    "<think>",
    "</think>",
    "Answer:",
    "**",
    "\\boxed{",
    "}",
    "{",
    "<answer>",
    '"answer":',
    "\n",
    " ",
    "A",
    ".",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=20).map("".join))
def test_any_reply_gives_text_or_nothing(reply):
    for kind in ("phrase", "letter", "text"):
        answer = extract(kind, reply)
        assert answer is None or answer.strip()


@given(
    st.text().filter(lambda text: "<" not in text), st.from_regex(r"[b-z]{1,8}( [b-z]{1,8})?", fullmatch=True)
)
def test_reasoning_never_changes_the_answer(reasoning, answer):
    assert extract("phrase", f"<think>{reasoning}</think>Answer: {answer}.") == answer


@pytest.mark.parametrize("piece", [*PIECES, "the ", "\\boxed{a", "<answer>\\boxed{"])
def test_a_huge_repetitive_reply_ends_in_its_answer(piece):
    assert extract("phrase", piece * 20_000 + "</think>Answer: desk") == "desk"
    extract("letter", piece * 20_000)
