import pytest

from milepost.guest.proof.grids import grids

CLEAN = "team,hours\nGlass,26.75\nPaint,0\nRoof,41.5\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("Roof", "   \nRoof"),
        CLEAN + " , \n",
        "sep=,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_table_as_people_save_it_is_the_same_table(tmp_path, saved):
    (ours := tmp_path / "ours.csv").write_text(saved)
    (clean := tmp_path / "clean.csv").write_text(CLEAN)
    assert grids(ours) == grids(clean)


def test_the_outline_of_a_table_shows_the_total_that_ends_it(tmp_path):
    (path := tmp_path / "hours.csv").write_text(CLEAN + "Total,68.25\n")
    assert grids(path)[0].outline()["last"] == "| Total | 68.25 |"
