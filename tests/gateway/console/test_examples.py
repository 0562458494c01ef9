import pytest

from tests.gateway.console.people import EXAMPLES

PACKED = EXAMPLES.parent / "services/comity/gateway/console/examples"


@pytest.mark.parametrize("name", sorted({f.name for f in PACKED.iterdir()} - {"one-clause.yaml"}))
def test_an_example_is_a_copy_that_a_checkout_without_symbolic_links_has_whole(name):
    assert not (PACKED / name).is_symlink()
    assert (PACKED / name).read_bytes() == (EXAMPLES / name).read_bytes(), "copy it again"
