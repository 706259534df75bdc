import sys
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from recsys import limits
from recsys.errors import InputError, ModelError
from recsys.index import Indexer, LuceneIndex, MoreLikeThisProvider, TermVectorExtractor, indexer
from recsys.index.terms import term

FILMS = {"7": ["Film Noir", "film noir", "heist"], "007": ["heist", "spy"], "0": []}


def test_an_index_holds_the_tagged_items_in_their_order(indexed):
    with indexed(FILMS) as index:
        index.check()
        assert list(index) == ["7", "007"]
        assert len(index) == 2
        assert [item in index for item in (7, "007", "0", "\ud800")] == [True, True, False, False]
        assert TermVectorExtractor(index).term_vector(7) == {"film_noir": 2, "heist": 1}
        assert TermVectorExtractor(index).term_vector(0) == {}


def test_an_index_may_be_empty(indexed):
    with indexed({"1": [], "2": [""]}) as index:
        index.check()
        assert list(index) == []


def test_many_segments_answer_like_one(indexed, monkeypatch):
    tags = {str(-item): [f"a{item % 7}", f"b{item % 311}", f"c{item}"] for item in range(2_500)}
    whole = indexed(tags)
    monkeypatch.setattr(indexer, "_BUFFER_MEGABYTES", 0.2)
    with whole, indexed(tags) as split:
        assert len(list(split.path.glob("*.si"))) > 1
        assert list(split) == list(tags)
        expected = MoreLikeThisProvider(whole).neighbours(-2_000)
        assert MoreLikeThisProvider(split).neighbours(-2_000) == expected


@given(st.dictionaries(st.text(), st.lists(st.text(min_size=1), min_size=1), max_size=4))
@example({"\0😀 é": ["\0", "😀", "a\x85b", "a\xa0b", "a\u3000b", "\ufeffa", "\uffff"]})
@example({"😀" * limits.ID_LENGTH: [letter * limits.TAG_LENGTH for letter in "aİ😀語"]})
def test_any_id_and_tag_come_back(indexed, tags):
    with indexed(tags) as index:
        vectors = {item: TermVectorExtractor(index).term_vector(item) for item in index}
    assert vectors == {item: Counter(map(term, held)) for item, held in tags.items()}


def test_no_character_splits_a_tag_or_changes_twice(indexed):
    characters = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
    tags = ["".join(characters[at : at + 500]) for at in range(0, len(characters), 500)]
    terms = [term(tag) for tag in tags]
    assert [term(once) for once in terms] == terms
    with indexed({"all": tags}) as index:
        assert TermVectorExtractor(index).term_vector("all") == Counter(terms)


def test_spaces_of_any_width_are_replaced():
    assert term("Time Travel\t\u2003x") == "time_travel__x"
    assert term("a\x85b\xa0c") == "a\x85b_c"


@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        ([("1", ["a"]), (1, ["b"])], "must come once"),
        ([("1", "noir")], "must be a list"),
        ([("1", ["a" * 40_000])], "too long"),
        ([("1" * 40_000, ["a"])], "too long"),
        ([("1", ["\ud800"])], "not valid text"),
    ],
)
def test_bad_documents_leave_the_earlier_index(tmp_path, documents, cause):
    Indexer(tmp_path).write(FILMS.items())
    with pytest.raises(InputError, match=cause):
        Indexer(tmp_path).write(documents)
    with LuceneIndex(tmp_path) as index:
        assert list(index) == ["7", "007"]


def test_writing_again_replaces_the_index_but_not_for_its_readers(tmp_path):
    Indexer(tmp_path).write(FILMS.items())
    with LuceneIndex(tmp_path) as before:
        Indexer(tmp_path).write([("9", ["new"])])
        with LuceneIndex(tmp_path) as after:
            assert (list(before), list(after)) == (["7", "007"], ["9"])


def test_a_second_writer_is_turned_away(tmp_path):
    def documents():
        with pytest.raises(ModelError, match="already being written"):
            Indexer(tmp_path).write([("second", ["noir"])])
        yield "first", ["noir"]

    Indexer(tmp_path).write(documents())
    with LuceneIndex(tmp_path) as index:
        assert list(index) == ["first"]


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    for name in ("_notes.txt", "segments_2024.csv"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(ModelError, match="not an index"):
        Indexer(tmp_path).write(FILMS.items())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine", "mine"]


def test_reading_writes_nothing(tmp_path):
    Indexer(tmp_path).write(FILMS.items())
    (tmp_path / "write.lock").unlink(missing_ok=True)
    before = {path: path.stat().st_mtime_ns for path in [tmp_path, *tmp_path.iterdir()]}
    with LuceneIndex(tmp_path) as index:
        index.check()
        assert MoreLikeThisProvider(index).neighbours(7)
    assert {path: path.stat().st_mtime_ns for path in [tmp_path, *tmp_path.iterdir()]} == before


def test_a_missing_index_is_not_created(tmp_path):
    with pytest.raises(ModelError, match="no index"):
        LuceneIndex(tmp_path / "missing")
    assert not (tmp_path / "missing").exists()


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[-20] ^= 1
    with file.open("r+b") as opened:
        opened.write(content)


@pytest.mark.parametrize(
    "damage",
    [flip_a_bit, lambda file: file.unlink(), lambda file: file.write_bytes(file.read_bytes()[:-9])],
    ids=["flipped", "missing", "truncated"],
)
def test_damage_to_any_file_is_found_on_opening(tmp_path, damage):
    Indexer(tmp_path).write(FILMS.items())
    files = {file: file.read_bytes() for file in tmp_path.iterdir() if file.name != "write.lock"}
    assert len(files) > 10
    for file, content in files.items():
        damage(file)
        with pytest.raises(ModelError, match=r"^[^\n]*rebuild it[^\n]*\Z"):
            LuceneIndex(tmp_path)
        file.write_bytes(content)
    LuceneIndex(tmp_path).close()


def test_check_finds_damage_done_since_opening(indexed):
    with indexed(FILMS) as index:
        flip_a_bit(next(index.path.glob("*.tvd")))
        with pytest.raises(ModelError, match="damaged"):
            index.check()


def test_a_closed_index_says_so(indexed):
    index = indexed(FILMS)
    index.close()
    index.close()
    with pytest.raises(ModelError, match="closed"):
        len(index)
