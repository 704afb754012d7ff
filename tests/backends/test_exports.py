"""What a package lists in `__all__` is kept for good, so what the snapshots leave out may list nothing."""

from tests.environment import CHECKOUT


def test_no_backend_exports_anything_and_the_kit_only_what_is_pinned():
    files = [*CHECKOUT.glob("backends/*/src/**/*.py"), *CHECKOUT.glob("core/src/samegrad/kit/**/*.py")]
    exporting = {f"{file.parent.name}/{file.name}" for file in files if "__all__" in file.read_text("utf-8")}
    assert exporting == {"kit/__init__.py", "kit/cache.py", "kit/threads.py"}
