//! Programs that misbehave on the host, and runs that are cut short.

use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::stage::*;
use crate::support::Project;

/// The live processes that this project's run started, found by a variable they all inherit or get.
fn processes(project: &Project, variable: &str) -> Vec<Pid> {
    let marker = format!("{variable}={}", project.path("tmp").display());
    let started_here = |folder: PathBuf| {
        let environment = std::fs::read(folder.join("environ")).ok()?;
        let pid = folder.file_name()?.to_str()?.parse().ok()?;
        Pid::from_raw(pid).filter(|_| String::from_utf8_lossy(&environment).contains(&marker))
    };
    std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| started_here(entry.path()))
        .collect()
}

fn start(project: &Project, flags: &str) -> Child {
    std::fs::create_dir_all(project.path("tmp")).unwrap();
    let mut command = project.cli(&format!("{RUN} --toolkit 13.0 {flags}"));
    command
        .env("TMPDIR", project.path("tmp"))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// Starts a run, and returns once its program is doing `actions`.
fn start_busy(actions: &str, rest: &str) -> (Project, Child) {
    let project = stage("", "", REFUSED);
    let running = project.path("running");
    cast(&project, ID, &format!("refuse stubborn fork {} {actions}", running.display()), "", rest);
    let child = start(&project, "--json r.json");
    eventually("the program's start", || running.exists());
    (project, child)
}

#[test]
fn a_program_that_hangs_and_ignores_term_times_out_once_and_leaves_nothing() {
    let project = stage("refuse stubborn fork sleep", "", &format!("timeout = 1\n{REFUSED}"));
    assert_eq!(start(&project, "--bless --json r.json").wait().unwrap().code(), Some(1));
    let results: Value = serde_json::from_str(&project.read("r.json")).unwrap();
    let case = &results["runs"][0]["cases"][0];
    assert_eq!((&case["problems"][0]["happened"], &case["runs"]), (&json!("timed out"), &json!(1)));
    eventually("the end of its processes", || processes(&project, "TMPDIR").is_empty());
}

#[test]
fn a_child_that_keeps_the_pipes_a_flood_and_a_retry_loop_get_the_right_verdict() {
    let seen = first_case(
        &stage("retry fork flood", "", &format!("timeout = 300\n{REFUSED}")),
        "",
        0,
    )["observed"]["fault"]
        .take();
    assert_eq!(seen["calls"].as_array().unwrap().len(), 1);
    assert_eq!(seen["exit_code"], 0);
    let stdout = seen["stdout"].to_string();
    assert!(stdout.contains("[output cut here]") && stdout.len() < 100_000);
    let pieces = seen["whole_stdout"].as_array().unwrap().iter();
    let whole: String = pieces.map(|piece| piece.as_str().unwrap()).collect();
    assert_eq!(whole.matches("a line of the flood\n").count(), 200_000);
}

#[test]
fn leaks_are_counted_by_the_hundred_thousand_and_through_a_crash() {
    let rest = "device_fault = false\ntimeout = 300\nexpect.leaks = ['cuMemAlloc']";
    let seen = first_case(&stage("hoard tidy crash", "", rest), "", 0)["observed"]["fault"].take();
    let leak = json!({ "call": "cuMemAlloc", "made": 600_001, "released": 1, "bytes": 600_000 });
    assert_eq!((&seen["leaks"], &seen["context"]), (&json!([leak]), &json!("not-probed")));
}

#[test]
fn a_kill_halfway_through_an_entry_is_not_a_clean_run() {
    run(&stage("refuse half-entry", "", REFUSED), "").exits(1).says("what it saw is not whole");
}

#[test]
fn a_dead_recorder_is_not_a_clean_run() {
    let rest = "device_fault = false\ndriver = 'none'\nexpect.silent = true";
    run(&stage("", "", rest), "").exits(1).says("the recorder never started");
}

#[test]
fn a_signal_leaves_no_process_and_no_lock_and_keeps_the_results_if_it_can() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let small_card = format!("card_memory = '1 GiB'\ntimeout = 600\n{REFUSED}");
        let (project, mut child) = start_busy("sleep", &small_card);
        kill_process(Pid::from_child(&child), signal).unwrap();
        let status = child.wait().unwrap();
        eventually("the end of every process", || processes(&project, "TMPDIR").is_empty());
        if signal != Signal::KILL {
            assert_eq!(status.code(), Some(130));
            assert!(project.read("r.json").contains("the run stopped early"));
        }
        cast(&project, ID, "refuse", "", &small_card);
        run(&project, "").exits(0).says("1 unrecorded");
    }
}

fn helper(project: &Project) -> Pid {
    let is_helper = |pid: &Pid| {
        let environment = std::fs::read(format!("/proc/{}/environ", pid.as_raw_nonzero()));
        String::from_utf8_lossy(&environment.unwrap_or_default()).contains("CUDAFAULT_HELPER=")
    };
    let [helper] = Vec::from_iter(processes(project, "TMPDIR").into_iter().filter(is_helper))[..]
    else {
        panic!("there is one helper")
    };
    helper
}

#[test]
fn the_helper_outlasts_a_schedulers_signals_but_not_cudafault() {
    let (project, mut child) =
        start_busy("sleep", &format!("card_memory = '1 GiB'\ntimeout = 3\n{REFUSED}"));
    let helper = helper(&project);
    for signal in [Signal::USR1, Signal::USR2, Signal::TERM, Signal::INT] {
        kill_process(helper, signal).unwrap();
    }
    assert_eq!(child.wait().unwrap().code(), Some(1), "the program timed out, and no more");
    assert_eq!(project.read("900.1/holds"), "held 14\nreleased\n");
    eventually("the end of every process", || processes(&project, "TMPDIR").is_empty());
}

#[test]
fn the_death_of_the_helper_voids_the_case_that_relied_on_it() {
    let (project, mut child) =
        start_busy("sleep", &format!("card_memory = '1 GiB'\ntimeout = 3\n{REFUSED}"));
    kill_process(helper(&project), Signal::KILL).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert!(project.read("r.json").contains("the helper process that watches the card has died"));
    eventually("the end of every process", || processes(&project, "TMPDIR").is_empty());
}

#[test]
fn two_runs_take_turns_with_a_small_card() {
    let project = stage("refuse nap", "", &format!("card_memory = '6 GiB'\n{REFUSED}"));
    let runs = [start(&project, "--bless"), start(&project, "--bless")];
    assert_eq!(runs.map(|mut run| run.wait().unwrap().code()), [Some(0); 2]);
    assert_eq!(project.read("900.1/holds"), "held 9\nreleased\n".repeat(2));
    run(&project, "--strict").exits(0);
}

#[test]
fn another_runs_helper_is_not_another_job() {
    let project = stage("fault", "", FAULTS);
    project.write("900.1/processes", "1");
    let slot = ".locks/GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0.helper-0";
    let registration = std::fs::File::open(project.write(slot, "").path(slot)).unwrap();
    registration.lock().unwrap();
    run(&project, "--device-faults").exits(0).says("1 unrecorded");
    registration.unlock().unwrap();
    run(&project, "--device-faults").exits(0).says("skipped 1: another job");
}
