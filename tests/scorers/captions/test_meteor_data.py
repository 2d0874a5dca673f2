import gzip
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from spatial_evals.errors import MissingDataError
from spatial_evals.scorers.captions import meteor_data, meteor_tables
from spatial_evals.scorers.captions.meteor_data import JAR, PARAPHRASES, Lexicon
from spatial_evals.scorers.captions.meteor_tables import fingerprint


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A small stand-in for pycocoevalcap, and an empty cache."""
    folder = tmp_path / "package"
    (folder / PARAPHRASES).parent.mkdir(parents=True)
    (folder / PARAPHRASES).write_bytes(
        gzip.compress(b"1\nnext to\nnear\n1\nbig\nlarge\n1\nnext to\nbeside\n")
    )
    with zipfile.ZipFile(folder / JAR, "w") as jar:
        jar.writestr("function/english.words", "the\n")
        jar.writestr("nonbreaking/english.prefixes", "#comment\n\nMr\nNo #NUMERIC_ONLY#\n")
        jar.writestr("synonym/english.exceptions", "shelf\nshelves\n")
        jar.writestr("synonym/english.synsets", "couch\n01 02\nsofa\n02\n")
    monkeypatch.setattr(meteor_data, "installed", folder.joinpath)
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "cache"))
    return folder


@pytest.fixture
def builds(monkeypatch):
    calls, build = [], meteor_tables.paraphrase_arrays
    monkeypatch.setattr(meteor_tables, "paraphrase_arrays", lambda path: calls.append(path) or build(path))
    return calls


def assert_whole(lexicon):
    assert list(lexicon.paraphrases.get(fingerprint("next to"))) == [
        fingerprint("near"),
        fingerprint("beside"),
    ]
    assert not lexicon.paraphrases.get(fingerprint("near"))
    assert list(lexicon.synsets.get(fingerprint("couch"))) == [1, 2]


def test_the_tables_are_built_once_however_many_ask(package, builds):
    before = sorted(package.rglob("*"))
    with ThreadPoolExecutor(4) as pool:
        for lexicon in pool.map(lambda _: Lexicon(), range(4)):
            assert_whole(lexicon)
    assert len(builds) == 1
    assert sorted(package.rglob("*")) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: bytes(len(data)),
        lambda data: data[:-3] + b"abc",
    ],
    ids=["empty", "cut", "zeroed", "changed"],
)
def test_a_damaged_cache_is_rebuilt(package, builds, damage):
    Lexicon()
    (path,) = package.parent.glob("cache/meteor/*.bin")
    good = path.read_bytes()
    path.write_bytes(damage(good))
    assert_whole(Lexicon())
    assert (len(builds), path.read_bytes()) == (2, good)


def test_other_data_gets_another_cache(package):
    Lexicon()
    (package / PARAPHRASES).write_bytes(gzip.compress(b"1\nnear\nclose\n"))
    assert list(Lexicon().paraphrases.get(fingerprint("near"))) == [fingerprint("close")]


def test_a_cache_that_cannot_be_written_is_done_without(package):
    (package.parent / "cache").write_text("a file where the folder should be")
    assert_whole(Lexicon())


def test_a_damaged_package_says_how_to_mend_it(package):
    (package / PARAPHRASES).write_bytes((package / PARAPHRASES).read_bytes()[:-12])
    with pytest.raises(MissingDataError, match="force-reinstall"):
        Lexicon()
