//! `run --mark-fixed` on cases that were written by hand.

use crate::common::{MOCK, driver_program, with_mock_card};
use crate::support::Project;

#[test]
fn text_that_was_the_symptom_must_be_gone_and_stay_gone() {
    for (stream, descriptor, racy) in [("stdout", 1, "[]"), ("stderr", 2, "['stderr']")] {
        let project = Project::new();
        let run = |options: &str| project.run(&format!("run a/b --gpu none {options}"));
        let prints = |text: &str| project.script("job", &format!("echo {text} >&{descriptor}"));
        let keys = format!("command = ['./job']\nracy = {racy}\nexpect.{stream} = 'MISMATCH'");
        project.case("a/b", &format!("device_fault = false\nrequires.gpu = false\n{keys}"));
        let reproducing = prints("MISMATCH at 3").read("cases/a/b.toml");
        run("--mark-fixed").exits(1).says(&format!("its {stream} holds \"MISMATCH\""));
        assert_eq!(project.read("cases/a/b.toml"), reproducing);
        prints("fine");
        run("--mark-fixed").exits(0);
        let fixed = project.read("cases/a/b.toml");
        run("--mark-fixed").exits(0);
        assert_eq!(project.read("cases/a/b.toml"), fixed);
        prints("MISMATCH at 4");
        run("--bless").exits(1).says(&format!("{stream} without \"MISMATCH\""));
    }
}

#[test]
fn a_sanitizers_finding_must_be_gone_even_if_nobody_asks_for_the_tool() {
    let project = with_mock_card();
    project.wrapped_toolkit("").mock_sanitizer(&["Invalid __global__ write of size 4 bytes"]);
    let expect =
        "expect.exit_code = 0\nexpect.sanitizer = { tool = 'memcheck', finding = 'Invalid' }";
    project.case("a/b", &format!("device_fault = false\n{expect}"));
    project.write("kernels/a/b.cu", driver_program(""));
    let marked = project.run(&format!("run a/b {MOCK} --toolkit-dir kit --mark-fixed"));
    marked.exits(1).says("Invalid __global__ write");
}

#[test]
fn text_that_is_already_forbidden_is_not_replaced_by_the_symptom() {
    let project = Project::new();
    let keys = "command = ['true']\nexpect.stdout = 'MISMATCH'\nexpect.stdout_lacks = 'NaN'";
    project.case("a/b", &format!("device_fault = false\nrequires.gpu = false\n{keys}"));
    let before = project.read("cases/a/b.toml");
    project
        .run("run a/b --gpu none --mark-fixed")
        .exits(2)
        .says("both `stdout` and `stdout_lacks`");
    assert_eq!(project.read("cases/a/b.toml"), before);
}

#[test]
fn a_case_that_only_forbids_text_is_not_called_fixed() {
    for (stream, job) in [("stdout", "true"), ("stdout", "echo DONE"), ("stderr", "true")] {
        let project = Project::new();
        let keys =
            format!("command = ['./job']\nexpect = {{ exit_code = 0, {stream}_lacks = 'DONE' }}");
        project.script("job", job);
        project.case("a/b", &format!("device_fault = false\nrequires.gpu = false\n{keys}"));
        let before = project.read("cases/a/b.toml");
        project.run("run a/b --gpu none --mark-fixed").exits(2).says("drop `_lacks` from its key");
        assert_eq!(project.read("cases/a/b.toml"), before);
    }
}
