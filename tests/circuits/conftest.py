import pytest

import cosim as cs


@pytest.fixture
def load(tmp_path):
    """Return a function that loads a netlist from its text, which needs no title."""

    def load_text(text, **settings):
        path = tmp_path / "test.cir"
        path.write_text(f"A test\n{text}\n", encoding="utf-8")
        return cs.load(path, **settings)

    return load_text
