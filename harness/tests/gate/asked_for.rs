//! Nothing that was asked for is dropped in silence.

use crate::common::{ENDS, NO_GPU, printing};
use crate::stage::{FAULTS, REFUSED, run, stage};
use crate::support::{Outcome, Project};

#[test]
fn a_fixed_table_without_a_twin_runs_the_same_program_under_its_keys() {
    let project = Project::new();
    let fails = "device_fault = false\nrequires.gpu = false\nexpect.exit_code = 1";
    let command = "command = ['sh', '-c', 'exit ${CODE:-1}']";
    project.case("a/command", &format!("{command}\nfixed.env.CODE = '7'\n{fails}"));
    project.case("a/built", &format!("flags = ['-DCODE=1']\nfixed.flags = ['-DCODE=0']\n{fails}"));
    project.write("kernels/a/built.cu", "int main() { return CODE; }");
    project.run(&format!("{NO_GPU} a/command")).exits(1).says("exit code 7");
    let results = project.run(&format!("{NO_GPU} a/built --json -")).exits(0).json();
    assert_eq!(results["runs"][0]["cases"][0]["observed"]["fixed"]["exit_code"], 0);
    project.run("site out").exits(0);
}

#[test]
fn flags_and_a_sanitizer_that_cannot_apply_to_a_command_are_said() {
    let project = Project::new();
    project.case("a/x", &format!("command = ['true']\nflags = ['-O3']\n{ENDS}"));
    let said = project.run(&format!("{NO_GPU} --sanitize")).exits(0).says("`flags` has no effect");
    said.says("skipped 1: --sanitize needs a built program");
}

#[test]
fn a_member_of_a_matrix_that_cannot_run_fails_the_run_and_the_others_run() {
    let project = stage("refuse", "", REFUSED);
    project.mock_driver("910.1").write("910.1/init-fails", "999");
    project.mock_driver("550.1").write("550.1/version", "12040");
    let members = [
        ("--driver-dir 910.1", 3, "cuInit returned error 999"),
        ("--driver-dir 550.1", 3, "driver 550.1 supports CUDA 12.4 at most"),
        ("--driver-dir absent", 2, "absent holds no libcuda.so.1"),
        ("--toolkit 9.7 --offline", 3, "no CUDA 9.7 was found"),
    ];
    for (member, exit, cause) in members {
        let arguments = format!("run {member} --driver-dir 900.1 --toolkit 13.0 --json -");
        let results = project.run(&arguments).exits(exit).says("FAILED: 1 unrecorded").json();
        assert!(results["error"].as_str().unwrap().contains(cause), "{results}");
    }
    let tried = "try kernels/a/actor.cu --driver-dir 910.1 --driver-dir 900.1 --toolkit 13.0";
    project.run(tried).exits(3).says("error 999").says("900.1/cuda-13.0/sm_90");
}

#[test]
fn every_driver_folder_runs_without_a_gpu_too() {
    let project = stage("refuse", "", &format!("requires.gpu = false\n{REFUSED}"));
    project.mock_driver("910.1").write("910.1/code", "0");
    run(&project, "--gpu none --driver-dir 910.1").exits(1).says("1 unrecorded, 1 failed");
}

#[test]
fn two_reports_cannot_share_a_file_under_any_name() {
    let project = printing("1");
    project.shell("ln -s r link").exits(0);
    for reports in ["--json r --junit r", "--json r --junit ./link", "--json - --junit /dev/stdout"]
    {
        for command in [NO_GPU, "diff a b"] {
            project.run(&format!("{command} {reports}")).exits(2).says("cannot both go to");
        }
    }
    project.run(&format!("{NO_GPU} --json /dev/null --junit /dev/null")).exits(0);
}

#[test]
fn strict_with_nothing_run_is_not_green() {
    let project = stage("fault", "", FAULTS);
    run(&project, "--strict --junit r.xml").exits(1).says("no case ran on 900.1/cuda-13.0/sm_90");
    assert!(project.read("r.xml").contains("<error message=\"no case ran"));
}

#[test]
fn a_cases_own_library_path_keeps_the_chosen_driver() {
    let project = stage("refuse", "", &format!("env.LD_LIBRARY_PATH = '/absent'\n{REFUSED}"));
    run(&project, "").exits(0).says("1 unrecorded");
}

#[test]
fn output_that_cannot_be_written_is_the_machines_fault_in_every_command() {
    let project = printing("1");
    for command in [NO_GPU, "list", "explain 700", "toolkit", "site out", "--help"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        Outcome::of(project.cli(command).stdout(full))
            .exits(3)
            .says("cannot write to standard output");
    }
}

#[test]
fn a_case_that_expects_a_sticky_error_is_a_device_fault_whatever_it_says() {
    for error in ["700", "cudaErrorIllegalAddress"] {
        let project =
            stage("fault", "", &format!("device_fault = false\nexpect.context = '{error}'"));
        run(&project, "").says("1 skipped").says("--device-faults");
        run(&project, "--device-faults").exits(0).says("1 unrecorded");
    }
}
