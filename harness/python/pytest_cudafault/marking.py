"""Gives each test a mark, looks for a fault after each of its phases, and for leaks at its end."""

import contextlib
import gc
import os
import sys
import warnings
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from . import verdict
from .journal import Entry, Journal
from .tensors import CudaLeakWarning, Tensors
from .watch import News, Watch


def tear_down_to(item: pytest.Item, following: pytest.Item | None) -> None:
    """pytest has no public way to finish fixtures outside a test's own teardown."""
    with contextlib.suppress(Exception, pytest.fail.Exception):
        item.session._setupstate.teardown_exact(following)


def instance_name(fixture: pytest.FixtureDef[Any], test: Any) -> str:
    """Tells a fixture's instances apart, by its parameter and those of the fixtures that it uses."""
    used = [fixture.argname]
    for name in used:
        for one in test._fixtureinfo.name2fixturedefs.get(name, ()):
            used += [other for other in one.argnames if other not in used]
    indices = test.callspec.indices if hasattr(test, "callspec") else {}
    return f"{fixture.baseid}::{fixture.argname}{[indices.get(name) for name in used]}"


def save_coverage() -> None:
    """Saves this process's coverage, which pytest-cov adds to that of the later processes."""
    coverage = sys.modules.get("coverage")
    if measuring := coverage and coverage.Coverage.current():
        measuring.stop()
        measuring.save()


def keeping_coverage(config: pytest.Config) -> list[str]:
    """The options without which a later process would erase the coverage of the earlier ones."""
    return ["--cov-append"] if config.pluginmanager.hasplugin("_cov") else []


def leave_at_once() -> NoReturn:
    for stream in [sys.stdout, sys.stderr]:
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(pytest.ExitCode.TESTS_FAILED)


class Marking:
    def __init__(self, config: pytest.Config, journal: Journal, watch: Watch) -> None:
        self.config, self.journal, self.watch = config, journal, watch
        self.tensors = Tensors()
        self.test, self.entry = "", Entry(mark=0)
        self.others = 0
        self.has_failed = self.has_faulted = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        # Every fresh process would meet a fault from collection again.
        if News.FAULT in self.watch.settle():
            pytest.exit(
                "a kernel faulted while the tests were collected",
                pytest.ExitCode.INTERRUPTED,
            )
        self.tensors.take_stock()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item
    ) -> Generator[None, object, object]:
        if self.journal.of_earlier_process(item.nodeid):
            return (yield)
        self.test, self.entry = (
            item.nodeid,
            Entry(self.watch.new_mark(), pid=os.getpid()),
        )
        self.others = self.watch.other_processes()
        self.has_failed = self.has_faulted = False
        self.journal.note_start(self.test)
        self.journal.write(self.test, self.entry)
        is_worker = hasattr(self.config, "workerinput")
        if not is_worker and not self.watch.unfinished.exists():
            self.watch.unfinished.write_text(" ".join(keeping_coverage(self.config)))
        try:
            return (yield)
        finally:
            self.entry.is_finished = True
            self.journal.write(self.test, self.entry)
            self.test = ""

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: Any
    ) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function" or not self.test:
            return (yield)
        name = instance_name(fixturedef, request._pyfuncitem)
        real = fixturedef.func
        if failed := self.journal.test_failed_by(name):
            # pytest remembers a fixture's skip only if that comes from the fixture's own function.
            why = f"a kernel of fixture `{fixturedef.argname}` faulted; see {failed}"
            vars(fixturedef)["func"] = lambda *_, **__: pytest.skip(why)
        self.watch.mark(self.entry.mark, owns_objects=False)
        try:
            return (yield)
        finally:
            vars(fixturedef)["func"] = real
            self.watch.mark(self.entry.mark)
            if News.FAULT in self.watch.settle():
                self.entry.fixture = self.entry.fixture or name
            else:
                self.tensors.take_stock()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not self.test:
            return report
        is_last = report.when == "teardown"
        if is_last:
            # pytest is about to drop the fixtures' values too, so they must not count as leaks.
            getattr(item, "funcargs", {}).clear()
        news = self.watch.settle()
        if News.FAULT in news:
            self.hand_over(item, report)
        may_leak = is_last and not self.has_failed and not report.failed
        has_children = self.watch.other_processes() != self.others
        if report.failed or has_children or may_leak and News.LIVE_OBJECTS in news:
            self.judge(report, may_leak)
        self.has_failed |= not report.passed
        if is_last:
            self.look_for_tensors(item, report, may_leak)
        return report

    def judge(self, report: pytest.TestReport, may_leak: bool) -> None:
        stretch = self.watch.judge(self.entry.mark)
        if stretch.has_leaked and may_leak and gc.collect():
            stretch = self.watch.judge(self.entry.mark)
        stretch.has_leaked &= may_leak
        is_new_fault = stretch.has_faulted and not self.has_faulted
        self.has_faulted = stretch.has_faulted
        if self.has_failed and not is_new_fault:
            return
        if verdict.apply(stretch, report, os.getpid(), self.config):
            self.journal.note_fault(self.test)

    def look_for_tensors(
        self, item: pytest.Item, report: pytest.TestReport, may_leak: bool
    ) -> None:
        """A cache that a test fills looks like a leak, so live tensors are only a warning."""
        if not may_leak:
            self.tensors.take_stock()
        elif leaked := self.tensors.leaked():
            message = CudaLeakWarning(
                f"{item.nodeid} left {leaked:,} bytes of GPU tensors alive"
            )
            line = (item.location[1] or 0) + 1
            try:
                warnings.warn_explicit(message, CudaLeakWarning, str(item.path), line)
            except CudaLeakWarning as error:
                verdict.fail(report, str(error))

    def hand_over(self, item: pytest.Item, report: pytest.TestReport) -> NoReturn:
        """Exits, since the context is unusable. The next process reports the test."""
        self.entry.unsent = self.config.hook.pytest_report_to_serializable(
            config=self.config, report=report
        )
        self.journal.write(self.test, self.entry)
        tear_down_to(item, None)
        save_coverage()
        leave_at_once()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not self.test:
            return
        stored = self.config.hook.pytest_report_to_serializable(
            config=self.config, report=report
        )
        self.entry.logged.append(stored)
        # A subtest's report ends no phase.
        if type(report) is pytest.TestReport:
            self.entry.phase = (
                "call" if report.when == "setup" and report.passed else "teardown"
            )
            self.journal.write(self.test, self.entry)

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        if self.test:
            said = warning_message
            kind = said.category.__name__
            self.entry.warnings.append(
                (str(said.message), kind, said.filename, said.lineno)
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self.watch.unfinished.unlink(missing_ok=True)
