"""Expected tokens are those of CoreNLP 3.4.1, METEOR 1.5, NLTK 3.8.1 and snowballstemmer 2.2.0."""

import zipfile

import pytest
from snowballstemmer import EnglishStemmer

from spatial_evals.scorers.captions.meteor import stem
from spatial_evals.scorers.captions.meteor_data import JAR, installed
from spatial_evals.scorers.captions.meteor_words import meteor_words
from spatial_evals.scorers.captions.nltk_words import nltk_words
from spatial_evals.scorers.captions.ptb import ptb_lines


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The (red) chair!", "the -lrb- red -rrb- chair"),
        ("I cannot, and won't.", "i can not and wo n't"),
        ("About 5 ft. or 1.5m, e.g. here", "about 5 ft. or 1.5 m e.g. here"),
        ("<answer>L-shaped</answer>", "<answer> l-shaped </answer>"),
        ("“it’s 3 o'clock”", "it 's 3 o'clock"),
        ("one\rtwo \U0001f642", "one two"),
    ],
)
def test_ptb(text, expected):
    assert ptb_lines([text]) == [expected]


@pytest.mark.parametrize(
    ("following", "expected"), [(["The door"], "b"), (["", "It", "x"], "b"), (["the door"], "b."), ([], "b.")]
)
def test_ptb_looks_into_the_next_answer(following, expected):
    assert ptb_lines(["B.", *following])[0] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's red. I cannot sit.", "It 's red . I can not sit ."),
        ('the "big" one (left), 1,000', "the `` big '' one ( left ) , 1,000"),
        ("5 ft. tall", "5 ft. tall"),
        ("1. chair", "1. chair"),
    ],
)
def test_nltk(text, expected):
    assert nltk_words(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's L-shaped.", "it 's l shaped ."),
        ("The U.S. flag...", "the us flag ..."),
        ("No. 5, Mr. X", "no. 5 , mr. x"),
    ],
)
def test_meteor(text, expected):
    assert " ".join(meteor_words(text)) == expected


@pytest.mark.slow
def test_a_word_that_is_spared_the_stemmer_is_its_own_stem():
    with zipfile.ZipFile(installed(JAR)) as jar:
        words = jar.read("synonym/english.synsets").decode().splitlines()[::2]
    one_of_each_ending = list({word[-4:]: word for word in words if "_" not in word}.values())
    assert list(map(stem, one_of_each_ending)) == EnglishStemmer().stemWords(one_of_each_ending)


def test_stems_are_of_meteor_s_revision():
    """Snowball 3 changed the rules for these words."""
    words = ["added", "evening", "organization", "university", "geologist"]
    assert [stem(word) for word in words] == ["ad", "even", "organ", "univers", "geologist"]
