"""`--no-skips` lets CI insist that the broker, browser and data tests really ran."""

import os

import pytest

# Parallel workers would otherwise fight over the cores, each with a thread for every one.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nfailing: tests were skipped under --no-skips")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
