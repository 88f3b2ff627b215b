import pytest

from _cosim.files import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    "text", ["t\nC1 a 0 1\u00b5\n", "time,\u00b0C\n0,1.5\n", "t\nR\u00a71 a 0 1\n"]
)
def test_a_lone_symbol_survives_every_encoding(text, encoding, tmp_path):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text
