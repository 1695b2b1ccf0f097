"""The plug-in's options, and the choice of what this process is to do.

The pytest that the user starts only launches `cudafault try`. That runs pytest again and again,
until one of them gets to the end. Those, or their xdist workers, run the tests.
"""

import os
import shlex

import pytest

from . import launch


def pytest_addoption(
    parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager
) -> None:
    add_options(parser)
    # The plug-ins that load after this one can take seconds, and the watched pytest loads them again.
    config = pluginmanager.get_plugin("pytestconfig")
    if isinstance(config, pytest.Config) and hasattr(config, "known_args_namespace"):
        added = shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))
        words = [*config.getini("addopts"), *added, *config.invocation_params.args]
        launch.take_over(config, parser.parse_known_args(words))


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("cudafault")
    group.addoption(
        "--cudafault",
        action="store_true",
        help="fail the test that launches a faulting CUDA kernel, and go on in a fresh process",
    )
    # An optional value would swallow a path that follows the option.
    for side, names in [("end", ["", "=end"]), ("start", ["=start"])]:
        group.addoption(
            *(f"--cudafault-guard{name}" for name in names),
            action="store_const",
            dest="cudafault_guard",
            const=side,
            help=f"also put an unmapped page at the {side} of each buffer",
        )
    group.addoption(
        "--cudafault-extract",
        metavar="DIR",
        help="also cut each guilty launch out into a folder below this one",
    )
    group.addoption(
        "--cudafault-known",
        metavar="FILE",
        help="do not fail for the findings that this file lists",
    )
    group.addoption(
        "--cudafault-args",
        metavar="OPTIONS",
        default="",
        help="further options for `cudafault try`, such as '--device 1 --hang-after 60'",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """Comes before any conftest, which could load the driver, or take seconds to import PyTorch."""
    # A plug-in that `pytest.main` is given as an object has not seen the arguments before.
    launch.take_over(early_config, early_config.known_args_namespace)
    if launch.ONLY_TEST in os.environ and early_config.pluginmanager.hasplugin("xdist"):
        args.append("-n0")


def pytest_configure(config: pytest.Config) -> None:
    if not launch.is_asked_for(config.option):
        return
    # Imported late: these need a recent pytest, which only users of --cudafault must have.
    from .handover import Controller, OnlyTest, Replay
    from .journal import Journal
    from .marking import Marking
    from .watch import Watch

    is_worker = hasattr(config, "workerinput")
    # A pytest that a test starts is just another child process.
    is_ours = os.environ.get(launch.SESSION) == str(os.getpid())
    if only := os.environ.pop(launch.ONLY_TEST, None):
        config.pluginmanager.register(OnlyTest(only))
    if not (is_worker or is_ours) or not os.environ.get(launch.FOLDER):
        return
    if config.getoption("dist", "no") == "each":
        raise pytest.UsageError(
            "--cudafault cannot follow a test that `--dist each` runs several times"
        )
    journal, watch = Journal(os.environ[launch.FOLDER]), Watch(config)
    if (
        not is_worker
        and config.getoption("dist", "no") != "no"
        and config.getoption("tx", None)
    ):
        config.pluginmanager.register(Controller(config, journal, watch))
    else:
        config.pluginmanager.register(Replay(config, journal, watch))
        config.pluginmanager.register(Marking(config, journal, watch))
