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
        ("Either **left** or **right**.", None),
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
        ("No, the door is **not** open.", "No"),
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


@pytest.mark.slow
@given(
    st.text().filter(lambda text: "<" not in text), st.from_regex(r"[b-z]{1,8}( [b-z]{1,8})?", fullmatch=True)
)
def test_reasoning_never_changes_the_answer(reasoning, answer):
    assert extract("phrase", f"<think>{reasoning}</think>Answer: {answer}.") == answer


@pytest.mark.parametrize(
    "answer",
    [
        "to right as you enter room",
        "either desk or bed",
        "红色，白色",
        "2 m²",
        "-1.5",
        "50%",
        "yes, two",
        "none",
    ],
)
def test_a_plain_answer_is_left_as_it_is(answer):
    assert extract("phrase", answer) == answer


def test_bold_words_that_repeat_the_question_are_not_the_answer():
    assert extract("phrase", "On your **left** is a **lamp**.", question="What is on my left?") == "lamp"
    assert extract("phrase", "It is on your **left**.", question="Is it left or right?") == "left"


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("Answer: the sofa", "B"),
        ("The nearest one is the **sofa**.", "B"),
        ("A kettle", "A"),
        ("sofa, kettle", "C"),
        ("sofa, because it touches the piano", "B"),
        ("kettle, sofa", None),
        ("B. kettle", None),
        ("Answer: D", None),
    ],
)
def test_a_choice_by_its_text(reply, letter):
    assert extract("letter", reply, ["A. kettle", "B. sofa", "C. sofa, kettle"]) == letter


@pytest.mark.parametrize(
    ("reply", "unit", "number"),
    [
        ("1.2 m", "centimeters", "120"),
        ("120", "centimeters", "120"),
        ("Answer: 150 cm", "meters", "1.5"),
        ("It is about 10 feet.", "meters", "3.048"),
        ("The wall is 5 m long. The room has 20 square meters.", "square meters", "20"),
        ("The sofa is about 2 meters long, which is 200 centimeters.", "centimeters", "200"),
    ],
)
def test_a_number_is_in_the_unit_that_the_question_asks_for(reply, unit, number):
    assert extract("number", reply, question=f"How large is it (in {unit})?") == number
