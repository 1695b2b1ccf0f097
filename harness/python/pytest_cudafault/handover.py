"""Carries a session on after a process has died in a test, with or without xdist."""

import contextlib
import dataclasses
import io
import warnings
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from . import verdict
from .journal import Entry, Journal, Phase, Stored
from .marking import keeping_coverage, leave_at_once, tear_down_to
from .watch import Watch

DIED = "the process died in this test"
Location = tuple[str, int | None, str]


class Successor:
    def __init__(self, config: pytest.Config, journal: Journal, watch: Watch) -> None:
        self.config, self.journal, self.watch = config, journal, watch

    def restore(self, stored: Stored) -> pytest.TestReport:
        report: pytest.TestReport = self.config.hook.pytest_report_from_serializable(
            config=self.config, data=dict(stored)
        )
        # JSON has turned these tuples into lists.
        if isinstance(report.longrepr, list):
            report.longrepr = tuple(report.longrepr)
        vars(report)["location"] = tuple(report.location)
        return report

    def conclude(
        self, test: str, location: Location, entry: Entry
    ) -> list[pytest.TestReport]:
        """Makes the reports that a dead process has left unsent, of which a teardown is the last."""

        def passed(phase: Phase) -> pytest.TestReport:
            return pytest.TestReport(test, location, {}, "passed", None, phase)

        last = self.restore(entry.unsent) if entry.unsent else passed(entry.phase)
        if not entry.unsent:
            verdict.fail(last, DIED)
        stretch = self.watch.judge(entry.mark)
        stretch.has_leaked = False
        if verdict.apply(stretch, last, entry.pid, self.config):
            self.journal.note_fault(test)
        if entry.fixture:
            self.journal.blame_fixture(entry.fixture, test)
        if last.when == "setup" and last.passed:
            last.outcome, last.longrepr = (
                "skipped",
                (location[0], 0, "its setup faulted, as expected"),
            )
        reports = [last] if last.when == "teardown" else [last, passed("teardown")]
        store = self.config.hook.pytest_report_to_serializable
        entry.logged += [store(config=self.config, report=report) for report in reports]
        entry.is_finished = True
        self.journal.write(test, entry)
        return reports


class Replay(Successor):
    """Reports what earlier processes did, so that the last one's summary and files are whole."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """A test with a random parameter has another id in each process, and must not run again."""
        # xdist itself refuses such tests.
        if hasattr(self.config, "workerinput"):
            return
        present = {item.nodeid for item in session.items}
        first = set(self.journal.first_collection(list(present)))
        renamed = [item for item in session.items if item.nodeid not in first]
        for test in self.journal.started():
            if test in present:
                continue
            start = test.partition("[")[0] + "["
            item = next((it for it in renamed if it.nodeid.startswith(start)), None)
            if item:
                renamed.remove(item)
                self.journal.earlier_ids[item.nodeid] = test
            elif (entry := self.journal.read(test)) and not entry.is_finished:
                pytest.exit(
                    f"a process died in {test}, and the next collected no such test",
                    pytest.ExitCode.TESTS_FAILED,
                )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        entry = self.journal.of_earlier_process(item.nodeid)
        if entry is None:
            return None
        # Under xdist the controller has reported it, though a scheduler may hand it out again.
        if not hasattr(self.config, "workerinput"):
            self.replay(item, entry)
        tear_down_to(item, nextitem)
        return True

    def replay(self, item: pytest.Item, entry: Entry) -> None:
        test = self.journal.earlier_ids.get(item.nodeid, item.nodeid)
        hook, place = item.ihook, {"nodeid": test, "location": item.location}
        with self.unseen() if entry.is_finished else contextlib.nullcontext():
            if not entry.is_finished:
                self.conclude(test, item.location, entry)
            hook.pytest_runtest_logstart(**place)
            for stored in entry.logged:
                hook.pytest_runtest_logreport(report=self.restore(stored))
            hook.pytest_runtest_logfinish(**place)
        for text, kind, file, line in entry.warnings:
            message = warnings.WarningMessage(
                text, type(kind, (Warning,), {}), file, line
            )
            recorded = {"when": "runtest", "nodeid": test, "location": None}
            hook.pytest_warning_recorded.call_historic(
                kwargs={"warning_message": message, **recorded}
            )

    @contextlib.contextmanager
    def unseen(self) -> Iterator[None]:
        """The terminal has shown these tests already, but must count them."""
        terminal = self.config.pluginmanager.getplugin("terminalreporter")
        if terminal is None:
            yield
            return
        writer = self.config.get_terminal_writer()
        real, writer._file = writer._file, io.StringIO()
        try:
            yield
            terminal.ensure_newline()
        finally:
            writer._file = real


class Controller(Successor):
    """xdist replaces a dead worker. This turns xdist's crash report into the test's own."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """xdist gives each worker these arguments."""
        given = self.config.invocation_params
        self.config.invocation_params = dataclasses.replace(
            given, args=(*keeping_coverage(self.config), *given.args)
        )

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: pytest.TestReport) -> None:
        entry = self.journal.read(crashitem)
        if entry is None or entry.is_finished:
            return
        session: Any = self.config.pluginmanager.getplugin("dsession")
        *earlier, teardown = self.conclude(crashitem, report.location, entry)
        for one in earlier:
            session.worker_testreport(report.node, one)
        vars(report).update(vars(teardown))
        # xdist's limit is for workers that get nowhere, and this one has finished a test.
        session._failed_nodes_count -= 1


class OnlyTest:
    """Runs one test for its launch, and ends before any report of the whole run is replaced."""

    def __init__(self, test: str) -> None:
        self.test = test

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # xdist adds a test's group to its name.
        items[:] = [
            one
            for one in items
            if one.nodeid in (self.test, self.test.rpartition("@")[0])
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, None]:
        try:
            yield
        finally:
            leave_at_once()
