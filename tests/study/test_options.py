import pytest

from lapopt import InputError
from lapopt.cli.study_options import parse_free, parse_setup, parse_vary


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("a.b=1, c = 2.5,", {"a.b": 1, "c": 2.5}),
        ("gears=[3, 2.1],vehicle=gt3", {"gears": [3, 2.1], "vehicle": "gt3"}),
        ("name=soft, wet,a=1", {"name": "soft, wet", "a": 1}),
        ('name="x,a=2",a=1', {"name": "x,a=2", "a": 1}),
        ("a=0,6", {"a": "0,6"}),
    ],
)
def test_setups(text, changes):
    assert parse_setup(text) == changes


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.1:0.4:4", [0.1, 0.2, 0.3, 0.4]),
        (" 2e5 : 1e5 : 2", [2e5, 1e5]),
        ("-.1:.1:3", [-0.1, 0.0, 0.1]),
        (".5, 1,", [0.5, 1]),
        ("[1,2],[3,4]", [[1, 2], [3, 4]]),
        (r"C:\a.csv,D:\b.csv", [r"C:\a.csv", r"D:\b.csv"]),
    ],
)
def test_axes(text, values):
    assert parse_vary([f"key={text}"]) == {"key": values}


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_vary, ["a=0,5:0,7:3"], "decimals need a point"),
        (parse_vary, ["a=0,5,0,7"], "decimals need a point"),
        (parse_vary, ["a=1:2"], "FIRST:LAST:COUNT"),
        (parse_vary, ["a=0:1:0.1"], "number of points"),
        (parse_vary, ["a=0:1:1e9"], "number of points"),
        (parse_vary, ["a=1,2", "A=3"], "twice"),
        (parse_free, ["a=1kg:2kg"], "plain numbers"),
        (parse_free, ["a"], "KEY=VALUE"),
        (parse_setup, "a=1,a=2", "twice"),
    ],
)
def test_mistakes_name_their_cause(parse, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)
