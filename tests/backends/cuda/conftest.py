from tests.environment import DEVICES

# They need a GPU or the emulation, and test_emulated.py runs them on that.
collect_ignore = [] if "cuda" in DEVICES else ["on_device"]
