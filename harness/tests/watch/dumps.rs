//! The guilty kernel, from made-up dumps that the mock driver hands over.

use serde_json::{Value, json};

use crate::common::{MOCK, python, tags, with_mock_card};
use crate::made_up_dump::{ILLEGAL_ADDRESS, MadeUp};
use crate::support::Project;

const FAULTS: &str = "FILE* runs = fopen(\"runs\", \"a\"); fputs(\"x\", runs); fclose(runs);\n\
    cuMemcpyHtoD_v2(1, nullptr, 0); return cuCtxSynchronize() != 0;";

fn dumping(dump: &[u8]) -> Project {
    let project = with_mock_card();
    project.write("580.1/dump", dump);
    project
}

fn fault_in(dump: MadeUp, scene: &str) -> Value {
    let arguments = format!("{MOCK} -- {} driver_calls.py {scene}", python());
    dumping(&dump.bytes()).outcome(&arguments, 1)["fault"].take()
}

fn place(fault: &Value) -> Value {
    json!(["kernel", "exception", "file", "line", "block", "thread"].map(|field| &fault[field]))
}

#[test]
fn the_users_line_is_found_past_an_inlined_header_whatever_the_rows_size() {
    for extra_bytes in [0, 24] {
        let fault = fault_in(MadeUp { extra_bytes, ..ILLEGAL_ADDRESS }, "faults");
        assert_eq!(
            place(&fault),
            json!([
                "gather",
                "read or wrote an illegal address",
                "gather.cu",
                7,
                [3, 1, 0],
                [33, 0, 0]
            ])
        );
    }
}

#[test]
fn what_a_dump_lacks_is_left_out_and_not_guessed() {
    let without_pc = MadeUp { has_error_pc: false, ..ILLEGAL_ADDRESS };
    let illegal = "read or wrote an illegal address";
    let examples = [
        (
            MadeUp { exception: 12, ..without_pc },
            json!(["gather", "failed an assertion", "gather.cu", 8, [3, 1, 0], [33, 0, 0]]),
        ),
        (
            MadeUp { exception: 0, ..without_pc },
            json!(["gather", "trapped", "gather.cu", 8, [3, 1, 0], [32, 0, 0]]),
        ),
        (without_pc, json!(["gather", illegal, null, null, [3, 1, 0], [33, 0, 0]])),
        (
            MadeUp { has_lines: false, ..ILLEGAL_ADDRESS },
            json!(["gather", illegal, null, null, [3, 1, 0], [33, 0, 0]]),
        ),
        (
            MadeUp { has_warps: false, ..ILLEGAL_ADDRESS },
            json!(["gather", illegal, "gather.cu", 7, null, null]),
        ),
        (MadeUp { has_warps: false, ..without_pc }, json!([null, null, null, null, null, null])),
    ];
    for (dump, expected) in examples {
        assert_eq!(place(&fault_in(dump, "faults")), expected);
    }
}

#[test]
fn each_launch_since_the_last_synchronisation_is_listed() {
    let fault = fault_in(ILLEGAL_ADDRESS, "faults");
    assert_eq!(tags(&fault["launched_from"]), ["launch", "first"]);
    let others: Vec<_> = fault["also_launched_from"].as_array().unwrap().iter().map(tags).collect();
    assert_eq!(others, [["launch", "second"]]);
}

#[test]
fn a_graphs_kernel_is_traced_to_its_capture_and_its_replay() {
    let fault = fault_in(ILLEGAL_ADDRESS, "graph");
    assert_eq!(tags(&fault["launched_from"]), ["launch", "capture"]);
    assert_eq!(tags(&fault["replayed_from"][0]), ["replay"]);
}

#[test]
fn a_damaged_or_missing_dump_is_said_and_the_command_runs_once() {
    let whole = ILLEGAL_ADDRESS.bytes();
    let project = dumping(&whole[..whole.len() - 9]);
    project
        .prebuilt(FAULTS)
        .run(&format!("try {MOCK} -- ./app"))
        .exits(1)
        .says("it is damaged or cut short");
    std::fs::remove_file(project.path("580.1/dump")).unwrap();
    project.run(&format!("try {MOCK} -- ./app")).exits(1).says("the driver wrote no dump");
    assert_eq!(project.read("runs"), "xx");
}

#[test]
fn without_dumps_the_program_handles_its_fault() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.prebuilt(FAULTS);
    let handles = |option: &str, why: &str| {
        let outcome = project.outcome(&format!("{MOCK} {option} -- ./app"), 1);
        assert_eq!((&outcome["exit_code"], &outcome["fault"]), (&1.into(), &Value::Null));
        assert!(outcome["notes"].to_string().contains(why), "{outcome}");
    };
    handles("--no-dump", "--no-dump was given");
    project.write("580.1/mps", "1");
    handles("", "under MPS");
}

#[test]
fn a_fault_that_no_call_reports_is_found_at_exit_and_its_dump_can_be_kept() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.prebuilt("cuMemcpyHtoD_v2(1, nullptr, 0);");
    assert_eq!(project.outcome(&format!("{MOCK} --no-dump -- ./app"), 1)["context"], "poisoned");
    assert_eq!(
        project.outcome(&format!("{MOCK} --keep-dumps kept -- ./app"), 1)["fault"]["kernel"],
        "gather"
    );
    let kept: Vec<_> = project
        .path("kept")
        .read_dir()
        .unwrap()
        .map(|file| std::fs::read(file.unwrap().path()).unwrap())
        .collect();
    assert_eq!(kept, [ILLEGAL_ADDRESS.bytes()]);
}

#[test]
fn a_source_keeps_its_plain_run_and_gets_its_kernel_from_a_second() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.write("app.cpp", crate::common::driver_source(FAULTS));
    let outcome = project.outcome(&format!("{MOCK} app.cpp"), 1);
    assert_eq!((&outcome["exit_code"], &outcome["fault"]["kernel"]), (&1.into(), &"gather".into()));
    assert_eq!(project.read("runs"), "x", "what the second run wrote is undone");
}

#[test]
fn a_cases_guilty_kernel_has_a_snapshot_of_its_own() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project
        .prebuilt(FAULTS)
        .run(&format!("try {MOCK} --save a/x -- ./app"))
        .exits(1)
        .says("kernel `gather`");
    let run = format!("run {MOCK} --device-faults --locate-faults --strict");
    project.run(&format!("{run} --bless")).exits(0).says("a/x.fault");
    let toolkit = project.path("snapshots/580.1").read_dir().unwrap().next().unwrap().unwrap();
    let folder = toolkit.path().join("sm_90/a").display().to_string();
    assert!(project.read(&format!("{folder}/x.fault.snap")).contains("kernel = \"gather\""));
    assert!(project.read(&format!("{folder}/x.snap")).contains("exit_code = 1"));
    project.write("580.1/dump", MadeUp { exception: 6, ..ILLEGAL_ADDRESS }.bytes());
    project.run(&run).exits(1).says("gather read or wrote a misaligned address");
    project.write("580.1/dump", "");
    project.run(&run).exits(1).says("a dump that names the kernel");
}

#[test]
fn another_cards_grid_of_the_same_id_is_not_blamed() {
    let fault = fault_in(MadeUp { has_other_card: true, ..ILLEGAL_ADDRESS }, "faults");
    assert_eq!(fault["kernel"], "gather");
}

/// What the program printed, having done `then` after a fault that is named.
#[track_caller]
fn goes_on(project: &Project, then: &str) -> Value {
    project.prebuilt(&format!("cuMemcpyHtoD_v2(1, nullptr, 0); {then}"));
    let mut outcome = project.outcome(&format!("{MOCK} -- ./app"), 1);
    assert_eq!(outcome["fault"]["kernel"], "gather", "{outcome}");
    outcome["stdout"].take()
}

const LAUNCHES: &str = "reinterpret_cast<int (*)(long, long, long, long, long, long, long, long, long, long, long)>(\
    dlsym(RTLD_DEFAULT, \"cuLaunchKernel\"))(0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0);";
const WAITS_TWICE: &str = "for (int i = 0; i < 2; ++i) printf(\"%d \", cuCtxSynchronize());";

#[test]
fn the_program_gets_its_usual_error_from_a_driver_with_or_without_flags() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    for version in ["12040", "13000"] {
        assert_eq!(goes_on(project.write("580.1/version", version), WAITS_TWICE), "700 700 ");
    }
}

#[test]
fn an_assertion_stays_an_assertion_and_another_launch_failure_stays_one() {
    for (exception, errors) in [(12, "710 710 "), (0, "719 719 ")] {
        let project = dumping(&MadeUp { exception, ..ILLEGAL_ADDRESS }.bytes());
        assert_eq!(goes_on(project.write("580.1/fault", "719"), WAITS_TWICE), errors);
    }
}

#[test]
fn a_fault_that_the_driver_swallows_is_never_a_success() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    assert_eq!(goes_on(project.write("580.1/swallows", ""), WAITS_TWICE), "719 719 ");
}

#[test]
fn neither_an_abort_nor_the_contexts_end_comes_before_a_slow_dump_is_whole() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.write("580.1/slow-dump", "");
    goes_on(&project, "if (cuCtxSynchronize()) abort();");
    project.script(
        "580.1/on-release",
        "[ -z \"$MOCK_DUMP_FILE\" ] || ls \"${MOCK_DUMP_FILE%/*}\" | wc -l",
    );
    let release =
        "reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, \"cuDevicePrimaryCtxRelease_v2\"))(0);";
    assert_eq!(goes_on(&project, release), "1\n");
}

#[test]
fn a_call_that_waits_for_nothing_gets_the_error_while_the_dump_is_collected() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    let any_library = std::fs::read(project.path("580.1/libcuda.so.1")).unwrap();
    project.write("580.1/libcudadebugger.so", any_library);
    let allocates =
        "system(\"sleep 0.2\"); char* buffer; printf(\"%d\", cuMemAlloc_v2(&buffer, 4));";
    assert_eq!(goes_on(&project, allocates), "700");
}

#[test]
fn a_fault_that_shows_only_once_another_kernel_starts_fails_its_own_wait() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.write("580.1/late-fault", "");
    for (then, printed) in [(WAITS_TWICE, "700 700 "), ("", "")] {
        project.prebuilt(&format!("{LAUNCHES} cuMemcpyHtoD_v2(1, nullptr, 0); {then}"));
        let outcome = project.outcome(&format!("{MOCK} -- ./app"), 1);
        assert_eq!(
            json!([outcome["fault"]["kernel"], outcome["stdout"]]),
            json!(["gather", printed])
        );
    }
}

#[test]
fn a_card_too_full_to_show_such_a_fault_is_not_ok() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.write("580.1/late-fault", "");
    let fills = "void* pages; int onCard[8] = {1, 0, 1}; \
        reinterpret_cast<int (*)(void**, size_t, int*, long)>(\
        dlsym(RTLD_DEFAULT, \"cuMemCreate\"))(&pages, 15L << 30, onCard, 0);";
    let faults = format!("{fills} {LAUNCHES} cuMemcpyHtoD_v2(1, nullptr, 0); cuCtxSynchronize();");
    project.write("known.toml", "format = 1\n[[known]]\nleak = 'cuMemCreate'\nreason = 'it fills'");
    let tried = project.prebuilt(&faults).run(&format!("try {MOCK} --known known.toml -- ./app"));
    tried.exits(1).says("inconclusive").says("the card was too full to check the last kernels");

    let frees = "reinterpret_cast<int (*)(void*)>(dlsym(RTLD_DEFAULT, \"cuMemRelease\"))(pages);";
    let outcome = project.prebuilt(&(faults + frees)).outcome(&format!("{MOCK} -- ./app"), 1);
    assert_eq!(outcome["fault"]["kernel"], "gather");
}

#[test]
fn a_process_that_is_not_watched_is_not_told_to_dump() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.prebuilt("return getenv(\"CUDA_COREDUMP_FILE\") != nullptr;");
    assert_eq!(project.outcome(&format!("{MOCK} -- ./app"), 0)["exit_code"], 0);
}

#[test]
fn a_time_limit_does_not_hide_a_sources_fault() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.write("app.cpp", crate::common::driver_source(FAULTS));
    let outcome = project.outcome(&format!("{MOCK} --timeout 60 app.cpp"), 1);
    assert_eq!(json!([outcome["exit_code"], outcome["fault"]["kernel"]]), json!([1, "gather"]));
    assert_eq!(project.read("runs"), "x");
}

#[test]
fn a_program_that_asks_for_dumps_of_its_own_keeps_them() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.prebuilt(FAULTS);
    for name in ["CUDA_COREDUMP_FILE", "CUDA_ENABLE_USER_TRIGGERED_COREDUMP"] {
        let tried = project.run(&format!("try {MOCK} --env {name}=1 -- ./app")).exits(1);
        tried.says(&format!("{name} is set, so the dumps are the program's own"));
    }
}

#[test]
fn a_cached_kernels_file_is_found_where_it_now_is() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.write("moved/gather.cu", project.read("driver_calls.py"));
    let outcome = project.outcome(&format!("{MOCK} -- {} moved/gather.cu faults", python()), 1);
    assert_eq!(outcome["fault"]["file"], "moved/gather.cu");
}

#[test]
fn a_copy_that_fails_leaves_its_target_alone() {
    let project = dumping(&ILLEGAL_ADDRESS.bytes());
    project.write(
        "copies.py",
        "import card, ctypes\ntarget, buffer = ctypes.c_int(7), card.allocate(4)\n\
        card.launch_faulty()\n\
        print(card.cuda.cuMemcpyDtoH_v2(ctypes.byref(target), buffer, 4), target.value)",
    );
    let outcome = project.outcome(&format!("{MOCK} -- {} copies.py", python()), 1);
    assert_eq!(outcome["stdout"], "700 7\n");
}
