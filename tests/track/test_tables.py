import numpy as np
import pytest

from lapopt import InputError, load_track, track_from_centreline
from lapopt.track.readers.table import read_table

PLAIN = "x_m,y_m\n1.5,-2\n3.25,4e1\n5,6\n"
HEADER = "x_m,y_m,w_tr_right_m,w_tr_left_m"


def csv(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in np.column_stack(columns))])


@pytest.mark.parametrize(
    "text",
    [
        "# " + PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        "# " + PLAIN.replace(",", "   "),
        PLAIN.replace(",", "; "),
        "Survey of 2024,\n,\n\n" + PLAIN + ",\n\n",
        '"X (m)","Y [m]"\n"1,5","−2"\n"3,25","40"\n"5","6"',
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace("y_m\n", "y_m\nm,m\n").replace("\n5", "\n# a remark\n5"),
        "y_m,name,x_m\n-2,a,1.5\n40,b,3.25\n6,c,5",
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(write, text):
    table = read_table(write("a.csv", text))
    assert [list(table.column(name)) for name in ("x_m", "y_m")] == [[1.5, 3.25, 5], [-2, 40, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("3.25", "n/a"), "line 3: x_m must be a number, not 'n/a'"),
        (PLAIN.replace("1.5", "one"), "line 2"),
        (PLAIN.replace("3.25", "#DIV/0!"), "line 3"),
        (PLAIN.replace("3.25", "inf"), "line 3"),
        (PLAIN.replace("3.25", ""), "line 3"),
        (PLAIN.replace("3.25", "3,25"), "line 3: the row has 3 cells"),
        (PLAIN.replace("3.25", '"3,250"'), "mixes points and commas"),
        (PLAIN.replace("y_m", "X_M"), "2 columns are named"),
        ("x_m,y_m\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_damage_is_named_by_its_line(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write("a.csv", text)).column("x_m")


def test_the_right_width_comes_first_and_positive_banking_raises_the_left(write):
    track = load_track(write("a.csv", f"# {HEADER},banking_rad\n0,0,1,3,0.1\n50,0,1,3,0.1"))
    expected = [[0, 3, 3 * np.tan(0.1)], [0, -1, -np.tan(0.1)]]
    assert track.position(0, track.edges.at(0)) == pytest.approx(np.array(expected), abs=1e-6)
    assert "open course" in track.notes[0]


def test_five_columns_are_told_apart_by_name_only(write, bean):
    z = bean[:, 0] / 20
    expected = track_from_centreline(*bean.T, z=z).fingerprint
    assert (
        load_track(write("a.csv", csv("x,y,z,right,left", bean[:, :2], z, bean[:, 2:]))).fingerprint
        == expected
    )
    bare = write("b.csv", csv("", bean, z))
    with pytest.raises(InputError, match="--columns"):
        load_track(bare)
    assert load_track(bare, columns="x,y,right,left,z").fingerprint == expected


def test_what_a_table_lacks_is_asked_for(write, bean):
    line = write("a.csv", csv("x,y", bean[:, :2]))
    with pytest.raises(InputError, match="--width"):
        load_track(line)
    assert load_track(line, width=8).summary()["min_width_m"] == pytest.approx(8, abs=0.01)
    with pytest.raises(InputError, match="banking_rad or banking_deg"):
        load_track(write("b.csv", csv(HEADER + ",bank", bean, np.ones(80))))
    assert (
        "camber" in load_track(write("c.csv", csv(HEADER + ",camber", bean, np.ones(80)))).notes[0]
    )


def test_a_ribbon_measures_its_widths_along_the_surface(write):
    header = "x_m,y_m,z_m,theta_rad,mu_rad,phi_rad,w_tr_right_m,w_tr_left_m"
    track = load_track(write("a.csv", f"{header}\n0,0,0,0,0,0.5,-2,4\n60,0,0,0,0,0.5,-2,4"))
    expected = np.outer([4, -2], [0, np.cos(0.5), np.sin(0.5)])
    assert track.position(0, track.edges.at(0)) == pytest.approx(expected, abs=1e-6)


def test_swapped_edges_are_refused(write):
    with pytest.raises(InputError, match="left edge lies on the right"):
        load_track(write("a.csv", "left_x,left_y,right_x,right_y\n0,-3,0,3\n50,-3,50,3"))
