import hfpn_studio as hs
from hfpn_studio.figures.fits import describe_problem


def test_an_r_squared_that_rounds_to_zero_has_no_sign():
    """A constant 0.01 off the mean of 0 and 2 has R² = −0.0001."""
    net = hs.Net(step=1.0)
    net.add_entity("x", 1.01)
    plot = describe_problem(hs.Problem(net, hs.Table.from_arrays([0, 1], {"x": [0.0, 2.0]}, synthetic=True)))
    assert "R² = 0.000" in plot.title and plot.panels[0].title == "x, R² = 0.000"
