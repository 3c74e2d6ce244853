"""Numbers, levels and actions as people type them."""

import pytest

from sidebandit.errors import InputError
from sidebandit.files.numbers import parse_levels, parse_number
from sidebandit.workflows.choices import ScenarioChoice, build_feedback


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,45", 0.45), ("0,450", 0.45), ("2,50 €", 2.5), ("1.500", 1.5), ("1 200,5", 1200.5), ("1,200,000", 1_200_000)],
)
def test_a_number_is_read_as_meant(text, number):
    assert parse_number(text, "The price") == number


@pytest.mark.parametrize(
    ("text", "words"), [("1,500", "1500 or 1.5"), ("1,2,3", "Give a number"), ("nan", "Give a number"), ("", "Give a")]
)
def test_an_unclear_number_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        parse_number(text, "The price")


@pytest.mark.parametrize(("text", "mark", "words"), [("1.200", ".", "1200 or 1.2."), ("1.234", ",", "1234 or 1.2340")])
def test_a_point_is_unclear_where_it_may_part_thousands(text, mark, words):
    with pytest.raises(InputError, match=words):
        parse_number(text, "The price", mark)
    assert parse_number(words.split()[-1].rstrip("."), "The price", mark) == float(text)


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("0,5, 1, 2", [0.5, 1, 2]),
        ("1,5, 2,5, 3,5", [1.5, 2.5, 3.5]),
        ("0,5;1;2", [0.5, 1, 2]),
        ("0,5:2:0,5", [0.5, 1, 1.5, 2]),
        ("1 200, 2 400", [1200, 2400]),
        ("0.500,1.000", [0.5, 1]),
        ("10, 20, 50,", [10, 20, 50]),
        ("10,20,30, 40", [10, 20, 30, 40]),
        ("100,200,300", [100, 200, 300]),
        ("200,100,300", [200, 100, 300]),
        ("20,10,30", [20, 10, 30]),
    ],
)
def test_levels_are_read_as_meant(text, levels):
    assert parse_levels(text) == levels


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,200, 2,400", "1200 or 1.2"),
        ("1.200, 2.400", "1200 or 1.2"),
        ("1,000:5,000:500", "1000 or 1"),
        ("1,200,2,400", "semicolons"),
        ("800,1,200", "semicolons"),
        ("500,1,000", "semicolons"),
        ("0,5,1,2", "semicolons"),
        ("10,20, 30", "semicolons"),
        ("100 200", "such as 10,20,50"),
    ],
)
def test_unclear_levels_are_refused(text, words):
    with pytest.raises(InputError, match=words):
        parse_levels(text)


def test_the_command_refuses_unclear_levels(cli, tmp_path):
    options = ["--price", 1, "--cost", 0.4, "--levels", "1,200, 2,400"]
    assert "1200 or 1.2" in cli("experiment", "create", tmp_path / "shop.db", "x", *options, code=2)


def test_a_list_in_one_name_is_no_action():
    with pytest.raises(InputError, match="just one action, 'a, b, c'"):
        build_feedback("bandit", ["a, b, c"])
    assert build_feedback("bandit", ["Paris, FR", "Paris, TX"]).actions == ("Paris, FR", "Paris, TX")


def test_a_percentage_is_no_share():
    with pytest.raises(InputError, match=r"`cut_off` is 5\. Give a share between 0 and 1, such as 0\.05"):
        ScenarioChoice("cap", "1,2", {"cut_off": 5.0}).build()
