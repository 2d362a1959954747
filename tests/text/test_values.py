"""The byte-level shortcuts give what a reading of each character gives."""

import re
import unicodedata
from itertools import product

import pyarrow as pa
import pytest
from ftfy.badness import is_bad
from hypothesis import given, settings
from hypothesis import strategies as st

from lupa_dist.columns.canonical import invalid_utf8
from lupa_dist.columns.encoding import encode
from lupa_dist.text.patterns import shapes, shapes_expecting
from lupa_dist.text.values import TextValues

SMALL_LETTERS = [chr(point) for point in range(0xE0, 0x100) if chr(point).isalpha()]


def shape(text, expand):
    symbols = {"Lu": "A", "Ll": "a", "Lo": "a", "Nd": "9", "Mn": ""}
    classes = "".join(symbols.get(unicodedata.category(each), each) for each in text)
    return classes if expand else re.sub(r"([Aa9])\1+", r"\1+", classes)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.text("aZ7 +-éÿ÷ßÑ\u0301٣€日𝐀😀", max_size=6)), st.integers(0, 20), st.booleans())
def test_shapes_of_any_mix_of_scripts(texts, plain, expand):
    texts += ["añó é"] * plain
    values = TextValues(pa.array(["cut off", *texts], pa.string())[1:])
    assert shapes(values, expand=expand).to_pylist() == [shape(text, expand) for text in texts]


def test_shapes_of_many_and_long_values():
    texts = ["", "ab" * 200_000, "", *(f"é{number}-XY" for number in range(40_000)), ""]
    assert shapes(TextValues(pa.array(texts))).to_pylist() == [shape(text, False) for text in texts]


def test_only_small_latin_letters_are_usual():
    characters = [chr(point) for point in range(0x80, 0x3000)]
    unusual = TextValues(pa.array(characters)).unusual
    assert [each for each, is_unusual in zip(characters, unusual, strict=True) if not is_unusual] == SMALL_LETTERS


def test_ftfy_sees_no_mojibake_in_usual_text():
    assert not any(is_bad("".join(some)) for some in product([*SMALL_LETTERS, *"aA1 .?"], repeat=3))


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ([b"\xc3\xa9", b"", None], None),
        ([b"a\xc3", b"\xa9b", b"\xc3\xa9"], [True, True, False]),
        ([b"\xed\xa0\x80", None, b"\xc3"], [True, False, True]),
    ],
)
def test_invalid_utf8_judges_each_value_alone(raw, expected):
    found = invalid_utf8(pa.array([b"\xff", *raw]).view(pa.string())[1:])
    assert (found if found is None else found.tolist()) == expected


@pytest.mark.parametrize("nulls_hold_bytes", [False, True])
def test_encoding_distinct_text_with_nulls(nulls_hold_bytes):
    texts = [None if number % 7 == 0 else f"v{number}" for number in range(10_000)]
    array = pa.array(texts)
    if nulls_hold_bytes:
        filled = array.fill_null("hidden").buffers()
        array = pa.Array.from_buffers(pa.string(), len(array), [array.buffers()[0], *filled[1:]])
    values, indices = encode(array[3:])
    listed = [*values.to_pylist(), None]
    assert [listed[index] for index in indices] == texts[3:]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text("abZY78 +-éÿ÷Ñ\u0301٣€", max_size=4), min_size=1), st.booleans(), st.booleans())
def test_expecting_a_shape_changes_none(texts, case_sensitive, expand):
    values, style = TextValues(pa.array([*texts, "7+7", "777"])), {"case_sensitive": case_sensitive, "expand": expand}
    expected = [shape(text if case_sensitive else text.lower(), expand) for text in values.array.to_pylist()]
    for likely in {expected[0], expected[-2]}:
        found, places = shapes_expecting(values, likely, **style)
        assert found.take(places).to_pylist() == expected


@pytest.mark.parametrize("pattern", ["^[+-]?[0-9]+$", r"\.0$", "^[^0-9]{2}$", r"\x85|é", r"^\d$", r"a\s", r"\bé"])
def test_a_match_does_not_depend_on_how_many_values_are_tested(pattern):
    texts = ["-12", "12\n", "1.0", "é€", "日", "٣", "a\u00a0", "aé", " é", "\x85", ""]
    expected = [bool(re.search(pattern.replace("$", r"\Z"), text)) for text in texts]
    for copies in (1, 100):
        values = TextValues(pa.array(texts * copies))
        assert values.matching(pattern, ~values.nothing()).tolist() == expected * copies
