import pytest


def assert_holds(reply, part, tolerance=1e-6, path="reply"):
    """Objects in `reply` may have more fields than those in `part`; floats match relatively."""
    if isinstance(part, dict):
        for name, value in part.items():
            assert name in reply, f"{path} has no {name!r}"
            assert_holds(reply[name], value, tolerance, f"{path}.{name}")
    elif isinstance(part, list):
        assert len(reply) == len(part), f"{path} is {reply!r}, not {part!r}"
        for at, (entry, value) in enumerate(zip(reply, part, strict=True)):
            assert_holds(entry, value, tolerance, f"{path}[{at}]")
    else:
        is_float = isinstance(part, float)
        wanted = pytest.approx(part, rel=tolerance, abs=0 if part else 1e-12) if is_float else part
        assert reply == wanted, f"{path} is {reply!r}, not {part!r}"
        assert isinstance(reply, bool) == isinstance(part, bool), path
