"""The contract of the embedded back ends, on each server and on all three."""

from tests.storage.test_contract import *  # noqa: F403
