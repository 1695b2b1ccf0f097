//! What is seen of a prebuilt program, on the mock driver.

use serde_json::Value;

use crate::common::{MOCK, calls, driver_source, python, tags, with_mock_card};
use crate::support::Outcome;

fn of_python(scene: &str) -> Value {
    with_mock_card().outcome(&format!("{MOCK} -- {} driver_calls.py {scene}", python()), 1)
}

fn of_native(body: &str, code: i32) -> Value {
    with_mock_card().prebuilt(body).outcome(&format!("{MOCK} -- ./app"), code)
}

#[test]
fn python_frames_are_read_in_any_folder() {
    let project = with_mock_card();
    for name in ["plain.py", "é.py", "日本.py", "🙂.py"] {
        project.write(name, project.read("driver_calls.py"));
        let failure =
            &project.outcome(&format!("{MOCK} -- {} {name} refused", python()), 1)["failures"][0];
        assert_eq!(
            (tags(&failure["stack"]), &failure["stack"][0]["file"]),
            (vec!["free".into(), "caller".into()], &name.into())
        );
    }
}

#[test]
fn python_code_without_a_file_is_the_users_only_if_it_is_the_program() {
    let project = with_mock_card();
    let call = "__import__('ctypes').CDLL('libcuda.so.1').cuMemFree_v2(0)";
    project.write("generates.py", format!("exec({call:?})\n"));
    for (program, stack) in [
        ("generates.py".into(), "generates.py:1"),
        (format!("-c {call}"), "<string>:1"),
        ("-c __import__('generates')".into(), "generates.py:1"),
    ] {
        let outcome = project.outcome(&format!("{MOCK} -- {} {program}", python()), 1);
        assert_eq!(tags(&outcome["failures"][0]["stack"]), [stack]);
    }
}

#[test]
fn python_children_are_watched_too() {
    assert_eq!(
        calls(&of_python("forked")["failures"]),
        ["cuMemFree CUDA_ERROR_INVALID_VALUE free"]
    );
}

#[test]
fn python_growth_is_what_keeps_rising_and_not_the_set_up() {
    let outcome = of_python("grows");
    assert_eq!(calls(&outcome["leaks"]), ["cuEventCreate setup", "cuEventCreate grows"]);
    assert_eq!(calls(&outcome["growth"]), ["cuEventCreate grows"]);
}

#[test]
fn python_crashes_have_their_line() {
    assert_eq!(tags(&of_python("crashes")["crash"]["stack"]), ["crash"]);
}

#[test]
fn two_lines_of_one_function_are_two_sites_however_often_they_are_called() {
    let outcome = of_native(
        "for (int i = 0; i < 100000; ++i) {\ncuMemFree_v2(nullptr);\ncuMemFree_v2(nullptr); }",
        1,
    );
    assert_eq!(
        calls(&outcome["failures"]),
        [9, 10].map(|line| format!("cuMemFree CUDA_ERROR_INVALID_VALUE app.cpp:{line}"))
    );
}

#[test]
fn a_function_that_is_looked_up_is_watched_and_a_missing_one_stays_missing() {
    let body = "void* found; cuGetProcAddress_v2(\"cuNothing\", &found, 0, 0, nullptr);\n\
        if (dlsym(RTLD_DEFAULT, \"cuMemPoolCreate\") || !dlsym(RTLD_DEFAULT, \"cuInit\")) return 7;\n\
        cuGetProcAddress_v2(\"cuMemAlloc\", &found, 0, 0, nullptr);\n\
        char* memory; reinterpret_cast<int (*)(char**, size_t)>(found)(&memory, 48);";
    let outcome = of_native(body, 1);
    assert_eq!((calls(&outcome["failures"]), &outcome["exit_code"]), (vec![], &0.into()));
    assert_eq!(
        (calls(&outcome["leaks"]), &outcome["leaks"][0]["bytes"]),
        (vec!["cuMemAlloc app.cpp:11".into()], &48.into())
    );
}

#[test]
fn a_retry_with_less_memory_is_a_note() {
    let body = "char* memory; for (size_t size = 1ul << 40; cuMemAlloc_v2(&memory, size); size >>= 20) {}\ncuMemFree_v2(memory);";
    assert_eq!(
        calls(&of_native(body, 0)["handled"]),
        ["cuMemAlloc CUDA_ERROR_OUT_OF_MEMORY app.cpp:8"]
    );
}

#[test]
fn a_packages_pools_and_handled_failures_are_notes_unless_the_command_fails() {
    let project = with_mock_card();
    let library =
        driver_source("char* pool; cuMemAlloc_v2(&pool, 64); cuMemFree_v2(nullptr); return 0;");
    project.write("site-packages/pool.cpp", library.replace("int main", "int work"));
    project
        .write("app.cpp", "int work();\nint main(int argc, char**) { return work() + argc - 1; }");
    let build = "g++ -shared -fPIC site-packages/pool.cpp 580.1/libcuda.so.1 -o site-packages/libpool.so \
        && g++ -g app.cpp $PWD/site-packages/libpool.so -Wl,-rpath-link,580.1 -o app";
    Outcome::of(project.command("sh").args(["-c", build])).exits(0);
    let (healthy, refused) = (
        project.outcome(&format!("{MOCK} -- ./app"), 0),
        ["cuMemFree CUDA_ERROR_INVALID_VALUE app.cpp:2"],
    );
    assert_eq!(
        (calls(&healthy["held"]), calls(&healthy["handled"])),
        (vec!["cuMemAlloc app.cpp:2".into()], refused.map(Into::into).into())
    );
    assert_eq!(calls(&project.outcome(&format!("{MOCK} -- ./app fail"), 1)["failures"]), refused);
}

#[test]
fn a_shared_runtimes_own_errors_are_seen_however_it_is_bound() {
    let project = with_mock_card();
    project.write("runtime.cpp", "extern \"C\" { int cuMemFree_v2(long), cuInit(int);\n\
        int cudaSetDevice() { return cuInit(0); }\nint cudaMemcpyToSymbol() { cuMemFree_v2(0); return 13; } }");
    project.write("app.cpp", "extern \"C\" int cudaSetDevice(), cudaMemcpyToSymbol();\nint main() { cudaSetDevice();\ncudaMemcpyToSymbol(); }");
    for binding in ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro", "-fno-plt"] {
        let build = format!(
            "g++ -shared -fPIC runtime.cpp 580.1/libcuda.so.1 -Wl,-soname,libcudart.so.13 -o libcudart.so.13 \
            && g++ -g {binding} app.cpp libcudart.so.13 -Wl,-rpath-link,580.1,--disable-new-dtags,-rpath,$PWD -o app"
        );
        Outcome::of(project.command("sh").args(["-c", &build])).exits(0);
        let outcome = project.outcome(&format!("{MOCK} -- ./app"), 1);
        assert_eq!(
            calls(&outcome["failures"]),
            ["cudaMemcpyToSymbol cudaErrorInvalidSymbol app.cpp:3"],
            "{binding}"
        );
    }
}

#[test]
fn a_librarys_status_is_seen_in_each_module_that_is_loaded_later_unless_it_is_a_packages() {
    let project = with_mock_card();
    project.write("blas.cpp", "extern \"C\" int cublasSgemv_v2() { return 7; }");
    project.write("other.cpp", "extern \"C\" int noblasSgemv_v2() { return 0; }");
    project
        .write("work.cpp", "extern \"C\" int CALL();\nextern \"C\" int work() { return CALL(); }");
    // The second module takes the place of the first, and has tables of the same size.
    project.prebuilt(
        "auto use = [](const char* name) { void* module = dlopen(name, RTLD_NOW);\n\
        char* memory; cuMemAlloc_v2(&memory, 8); cuMemFree_v2(memory);\n\
        reinterpret_cast<int (*)()>(dlsym(module, \"work\"))(); dlclose(module); };\n\
        dlopen(\"./libcublas.so.13\", RTLD_NOW); use(\"./first.so\");\nuse(getenv(\"SECOND\"));",
    );
    let build = "g++ -shared -fPIC blas.cpp other.cpp -Wl,-soname,libcublas.so.13 -o libcublas.so.13 \
        && module() { g++ -g -shared -fPIC work.cpp -DCALL=$1 libcublas.so.13 -o $2; } \
        && module noblasSgemv_v2 first.so && module cublasSgemv_v2 second.so \
        && mkdir my-packages site-packages && cp second.so my-packages && cp second.so site-packages";
    Outcome::of(project.command("sh").args(["-c", build])).exits(0);
    let tried = |folder: &str, code| {
        calls(
            &project.outcome(&format!("{MOCK} --env SECOND=./{folder}/second.so -- ./app"), code)["failures"],
        )
    };
    assert_eq!(tried("my-packages", 1), ["cublasSgemv CUBLAS_STATUS_INVALID_VALUE work.cpp:2"]);
    assert_eq!(tried("site-packages", 0), [""; 0]);
}

#[test]
fn a_crash_has_its_line_and_no_leaks_in_a_command_and_in_a_source() {
    let project = with_mock_card();
    project.prebuilt("char* memory; cuMemAlloc_v2(&memory, 8);\n*(volatile int*)8 = 1;");
    for program in ["-- ./app", "app.cpp"] {
        let outcome = project.outcome(&format!("{MOCK} {program}"), 1);
        assert_eq!(
            (tags(&outcome["crash"]["stack"]), calls(&outcome["leaks"])),
            (vec!["app.cpp:9".into()], vec![])
        );
        assert_eq!(outcome["signal"], "SIGSEGV");
    }
}

#[test]
fn a_run_with_no_call_is_never_ok() {
    let project = with_mock_card();
    for machine in [MOCK, "--gpu none"] {
        project
            .run(&format!("try {machine} -- true"))
            .exits(1)
            .says("no CUDA call was seen")
            .says("inconclusive");
    }
}

#[test]
fn a_script_or_an_executable_as_file_is_pointed_to_the_command_form() {
    let project = with_mock_card();
    project.prebuilt("").run("try app").exits(2).says("cudafault try -- ./app");
    project.script("crlf", "").write("crlf", "#!/bin/sh\r\n");
    project.run(&format!("try {MOCK} -- ./crlf")).exits(3).says("ends in CRLF");
    project.run("try driver_calls.py").exits(2).says("cudafault try -- python3 driver_calls.py");
    project.run("try sh driver_calls.py").exits(2).says("cudafault try -- sh");
    project
        .run(&format!("try {MOCK} -- no-such-command"))
        .exits(2)
        .says("`no-such-command` was not found");
}

#[test]
fn the_report_for_upstream_holds_versions_command_failure_and_reproducer() {
    let project = with_mock_card();
    project.write("it.py", project.read("driver_calls.py") + "# ``` <b>\n");
    for _ in 0..2 {
        project.run(&format!("try {MOCK} --markdown report.md -- python3 it.py refused")).exits(1);
    }
    let report = project.read("report.md");
    for part in [
        "Driver library: 580.1",
        "cudafault try -- python3 it.py refused",
        "First failure: cuMemFree returned",
        "````python\n\"\"\"Calls",
    ] {
        assert!(report.contains(part), "no {part:?} in\n{report}");
    }
    project.run(&format!("try {MOCK} --markdown it.py -- python3 it.py refused")).exits(2);
}

#[test]
fn each_function_is_listed_at_its_first_call_for_diff_to_find() {
    let project = with_mock_card();
    project.prebuilt("char* a; cuMemAlloc_v2(&a, 8); // [first]\ncuMemFree_v2(a);\ncuMemAlloc_v2(&a, 8); cuMemFree_v2(a);");
    let outcome = project.outcome(&format!("{MOCK} -- ./app"), 0);
    let listed = calls(&outcome["calls"]);
    assert_eq!(
        listed.iter().filter(|call| call.starts_with("cuMemAlloc")).collect::<Vec<_>>(),
        ["cuMemAlloc first"]
    );
    assert!(listed.contains(&"cuMemFree app.cpp:9".into()), "{listed:?}");
}
