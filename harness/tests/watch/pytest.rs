//! `pytest --cudafault`, on the mock driver.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::common::MOCK;
use crate::running::{until, with_jobs};
use crate::support::{Outcome, Project, REPOSITORY, cli_path};

const PACKAGES: [&str; 3] = ["pytest==9.2.0", "pytest-xdist==3.9.0", "pytest-cov==7.1.0"];

/// Installed on first use, as the toolkit is.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(PACKAGES.concat());
    if !folder.exists() {
        let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let install = ["-m", "pip", "install", "--quiet", "--target"];
        Outcome::of(Command::new("python3").args(install).arg(draft.path()).args(PACKAGES))
            .exits(0);
        // Under nextest, another test's process may have been first.
        let _ = std::fs::rename(draft.path(), &folder);
    }
    folder
});

fn pytest(project: &Project, options: &str) -> Outcome {
    Outcome::of(&mut pytest_command(project, options))
}

fn pytest_command(project: &Project, options: &str) -> Command {
    let modules =
        [INSTALLED.clone(), Path::new(REPOSITORY).join("harness/python"), project.path("")];
    let path = std::env::var_os("PATH").unwrap();
    let programs =
        [cli_path().parent().unwrap().into()].into_iter().chain(std::env::split_paths(&path));
    let mut command = project.command("python3");
    command.env("PYTHONPATH", std::env::join_paths(modules).unwrap());
    command
        .env("PATH", std::env::join_paths(programs).unwrap())
        .env("PYTHONPYCACHEPREFIX", INSTALLED.join("compiled"));
    // Without its bytecode, each start of pytest takes seconds.
    command.env_remove("PYTHONDONTWRITEBYTECODE");
    command.args(["-m", "pytest", "-p", "pytest_cudafault.plugin", "--junitxml=r.xml"]);
    command.arg(format!("--cudafault-args={MOCK}")).args(options.split_whitespace());
    command
}

/// Each test of pytest's JUnit file that did not simply pass, with how it went and what it says.
pub fn exceptions(project: &Project, tests: usize) -> BTreeMap<String, (String, String)> {
    let text = project.read("r.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let all = Vec::from_iter(document.descendants().filter(|node| node.has_tag_name("testcase")));
    assert_eq!(all.len(), tests, "{text}");
    let exception = |test: &roxmltree::Node| {
        let child = test.first_element_child()?;
        let said = format!("{}{}", child.attribute("message")?, child.text().unwrap_or_default());
        Some((test.attribute("name")?.into(), (child.tag_name().name().into(), said)))
    };
    all.iter().filter_map(exception).collect()
}

fn with_suite() -> Project {
    let project = with_jobs();
    project.write("test_suite.py", project.read("suite_on_mock.py"));
    project
}

fn gives_exactly_the_right_failures(options: &str) -> Project {
    let project = with_suite();
    let ran = pytest(&project, options).exits(1).says("before the fault");
    assert!(!ran.stdout.contains("outside its tests"), "{}", ran.stdout);
    let mut found = exceptions(&project, 17);
    // After a restart, xdist may hand these two out in either order.
    let pair = ["test_with_faulty_fixture[1]", "test_with_faulty_fixture[2]"];
    let mut results = pair.map(|name| found.remove(name).unwrap());
    results.sort();
    found.extend(pair.map(String::from).into_iter().zip(results));
    let expected = [
        ("test_aborts", "failure", "the process died in this test"),
        ("test_allocates[leaks]", "error", "cuMemAlloc leaked 1 object, holding 4096 bytes"),
        ("test_child_faults_unseen", "failure", "kernel `gather`"),
        ("test_fails_plainly", "failure", "assert 1 == 0"),
        ("test_launches_and_never_waits", "failure", "from test_suite.py:45"),
        ("test_skipped", "skipped", "as usual"),
        ("test_swallows_a_fault", "failure", "kernel `gather`"),
        ("test_with_faulty_fixture[1]", "error", "kernel `gather`"),
        ("test_with_faulty_fixture[2]", "skipped", "a kernel of fixture `faulty` faulted"),
    ];
    assert_eq!(Vec::from_iter(found.keys()), expected.map(|(name, ..)| name), "{}", ran.stdout);
    for (name, kind, text) in expected {
        assert!(found[name].0 == kind && found[name].1.contains(text), "{name}: {:?}", found[name]);
    }
    project
}

#[test]
fn each_fault_fails_its_own_test_and_the_run_gets_to_its_end() {
    let project = gives_exactly_the_right_failures("--cudafault");
    assert_eq!(project.read("torn-down"), "xx", "a process that faults still ends its fixtures");
}

#[test]
fn so_it_does_under_xdist() {
    gives_exactly_the_right_failures("--cudafault -n1");
}

#[test]
fn a_test_that_xdist_hands_out_again_is_reported_once() {
    let project = with_suite();
    pytest(&project, "--cudafault -n2 --dist=loadfile -k never_waits").exits(1).says("1 failed");
    assert_eq!(exceptions(&project, 1).len(), 1);
}

#[test]
fn coverage_is_that_of_the_whole_run_and_of_no_earlier_one() {
    let project = with_jobs();
    project.write("own.py", "def before():\n  pass\ndef after():\n  pass\ndef old():\n  pass\n");
    project.write(
        "test_a.py",
        "import card, own\ndef test_faults(): own.before(); card.launch_faulty()\n\
        def test_after(): own.after()\ndef test_old(): own.old()",
    );
    for workers in ["-n0", "-n1"] {
        pytest(&project, "--cudafault --cov=own -k old").exits(0);
        let options = "--cov=own --cov-report=json --deselect=test_a.py::test_old";
        pytest(&project, &format!("--cudafault {workers} {options}")).exits(1);
        let report: Value = serde_json::from_str(&project.read("coverage.json")).unwrap();
        assert_eq!(report["files"]["own.py"]["missing_lines"], json!([6]), "{workers}");
    }
}

#[test]
fn a_known_fault_is_an_expected_failure_and_a_known_leak_passes() {
    let project = with_suite();
    let entries = ["fault = 'gather'", "leak = 'cuMemAlloc'", "leak = 'cuStreamCreate'"];
    let entries = entries.map(|entry| format!("[[known]]\n{entry}\nreason = 'bug 7'\n"));
    project.write("known.toml", format!("format = 1\n{}", entries.concat()));
    project.write(
        "pytest.ini",
        "[pytest]\naddopts = --cudafault-known known.toml -k 'never_waits or leaks'",
    );
    let ran = pytest(&project, "").exits(0).says("1 passed, 15 deselected, 1 xfailed");
    assert_eq!(ran.stdout.matches("matched nothing").count(), 1);
    ran.says("entry 3 (leak = \"cuStreamCreate\") matched nothing");
}

#[test]
fn a_fault_outside_the_tests_fails_the_run() {
    let project = with_jobs();
    project.write("test_a.py", "import card\ncard.launch_faulty()\ndef test_a(): pass");
    pytest(&project, "--cudafault")
        .exits(2)
        .says("while the tests were collected")
        .says("kernel `gather`");
    project.write(
        "test_a.py",
        "import atexit, card\natexit.register(card.launch_faulty)\ndef test_a(): pass",
    );
    pytest(&project, "--cudafault")
        .exits(1)
        .says("1 passed")
        .says("outside its tests")
        .says("kernel `gather`");
}

#[test]
fn a_run_that_never_calls_cuda_is_no_pass_unless_the_plug_in_is_off() {
    let project = with_jobs();
    project.write("test_a.py", "def test_a(): pass");
    pytest(&project, "--cudafault").exits(1).says("no CUDA call was seen");
    pytest(&project, "").exits(0);
}

#[test]
fn tensors_that_a_test_keeps_are_named_and_a_fixtures_are_not() {
    let project = with_jobs();
    project.write("torch.py", project.read("mock_torch.py"));
    project.write(
        "test_a.py",
        "import card, pytest, torch\nKEPT = [torch.Tensor(1)]\n\
        @pytest.fixture(scope='module')\ndef model(): return torch.Tensor(20)\n\
        def test_uses(model): cycle = [torch.Tensor(300)]; cycle.append(cycle)\n\
        def test_keeps(model): KEPT.append(torch.Tensor(4000))\n\
        def test_gets_a_workspace(): torch.workspace = 50000",
    );
    for allocator in ["native", "cudaMallocAsync"] {
        let ran = Outcome::of(pytest_command(&project, "--cudafault").env("ALLOCATOR", allocator));
        let ran = ran.exits(0).says("3 passed, 1 warning");
        ran.says("test_a.py::test_keeps left 4,000 bytes of GPU tensors alive");
    }
}

#[test]
fn what_a_package_keeps_is_no_leak_unless_it_is_a_binding() {
    let project = with_jobs();
    let keeps = "extern \"C\" { int cuMemAlloc_v2(long*, long); \
        long keep() { long buffer; cuMemAlloc_v2(&buffer, 64); return buffer; } }";
    project.write("keep.cpp", keeps);
    let build = ["-shared", "-fPIC", "keep.cpp", "580.1/libcuda.so.1", "-okeep.so"];
    Outcome::of(project.command("g++").args(build)).exits(0);
    for package in ["pool", "cuda/bindings"] {
        let library = std::fs::read(project.path("keep.so")).unwrap();
        project.write(&format!("site-packages/{package}/keep.so"), library);
    }
    project.write(
        "test_a.py",
        "import card, ctypes, pytest\n\
        @pytest.mark.parametrize('package', ['pool', 'cuda/bindings'])\n\
        def test_keeps(package): ctypes.CDLL(f'./site-packages/{package}/keep.so').keep()",
    );
    let ran = pytest(&project, "--cudafault").exits(1).says("2 passed, 1 error");
    ran.says("ERROR test_a.py::test_keeps[cuda/bindings]");
}

#[test]
fn a_kept_tensor_is_named_although_a_larger_fixture_ends_with_its_test() {
    let project = with_jobs();
    project.write("torch.py", project.read("mock_torch.py"));
    project.write(
        "test_a.py",
        "import card, pytest, torch\nKEPT = []\n\
        @pytest.fixture(scope='module')\ndef model(): return torch.Tensor(9000)\n\
        def test_uses(model): pass\n\
        def test_keeps(): KEPT.append(torch.Tensor(4000))",
    );
    pytest(&project, "--cudafault").exits(0).says("test_keeps left 4,000 bytes");
}

#[test]
fn only_a_guilty_test_is_run_again_for_its_launch_and_the_runs_report_stays() {
    for options in ["--cudafault-extract=cut", "--cudafault-extract=cut -n1"] {
        let project = with_suite();
        project.write("pytest.ini", "[pytest]\naddopts = -k 'never_waits or would_meet'");
        let ran = pytest(&project, options).exits(1).says("1 failed, 1 passed");
        assert_eq!(ran.stdout.matches("again, to extract its launch").count(), 1, "{}", ran.stdout);
        ran.says("runs test_suite.py::test_launches_and_never_waits again")
            .says("the program was run again");
        assert_eq!(exceptions(&project, 2).len(), 1);
    }
}

#[test]
fn a_fault_that_another_thread_meets_is_expected_if_the_test_expects_an_error() {
    let project = with_jobs();
    let backward = "card.launch_faulty(); libc = ctypes.CDLL(None); thread = ctypes.c_ulong(); \
        libc.pthread_create(ctypes.byref(thread), None, card.cuda.cuCtxSynchronize, None); \
        libc.pthread_join(thread, None)";
    project.write("test_a.py", format!("import card, ctypes, pytest\n\
        @pytest.mark.filterwarnings('ignore')\ndef test_expects():\n  with pytest.raises(OSError): {backward}; raise OSError\n\
        def test_ignores(): {backward}"));
    pytest(&project, "--cudafault")
        .exits(1)
        .says("FAILED test_a.py::test_ignores")
        .says("1 failed, 1 passed");
}

#[test]
fn the_guard_can_be_asked_for_and_the_tests_find_their_modules_as_usual() {
    let project = with_jobs();
    project.write("pytest.ini", "[pytest]\npythonpath = src").write("src/own.py", "");
    project.write(
        "tests/test_a.py",
        "import card, own, os, sys\n\
        def test_a(): card.free(card.allocate(8)); assert sys.path.count(os.getcwd()) == 2",
    );
    pytest(&project, "--cudafault-guard tests")
        .exits(0)
        .says("guarded 1 of 1 allocation at their end");
    pytest(&project, "--cudafault-guard=start").exits(0).says("at their start");
}

#[test]
fn the_tests_see_the_main_module_that_they_would_see_unwatched() {
    let project = with_jobs();
    project.write(
        "test_a.py",
        "import __main__, card, sys\n\
        def test_a(): print(sys.argv[0], __main__.__spec__.name, file=open('seen', 'w'))",
    );
    let [plain, watched] = ["", "--cudafault"].map(|options| {
        Outcome::of(pytest_command(&project, options).env("LD_LIBRARY_PATH", "580.1")).exits(0);
        project.read("seen")
    });
    assert_eq!(watched, plain);
}

#[test]
fn a_faulting_test_whose_id_is_random_runs_once() {
    let project = with_jobs();
    project.write(
        "test_a.py",
        "import card, os, pytest\n\
        @pytest.mark.parametrize('seed', [os.urandom(8).hex(), 'fixed'])\n\
        def test_a(seed): card.wait() if seed == 'fixed' else card.launch_faulty()",
    );
    pytest(&project, "--cudafault").exits(1).says("1 failed, 1 passed").says("kernel `gather`");
}

#[test]
fn a_fixture_that_faults_for_one_parameter_of_another_skips_only_those_tests() {
    let project = with_jobs();
    project.write(
        "test_a.py",
        "import card, pytest\n\
        @pytest.fixture(scope='module', params=[16, 32])\ndef bits(request): return request.param\n\
        @pytest.fixture(scope='module')\ndef model(bits): bits == 16 and card.launch_faulty()\n\
        def test_a(model): card.wait()\ndef test_b(model): card.wait()",
    );
    pytest(&project, "--cudafault").exits(1).says("2 passed, 1 skipped, 1 error");
}

#[test]
fn neither_a_skip_nor_an_expected_fault_excuses_a_later_one() {
    let project = with_jobs();
    let start = "import atexit, card, pytest, subprocess, sys\n\
        def child(then): subprocess.run([sys.executable, '-c', 'import card; card.launch_faulty()' + then])\n";
    let after_skip =
        "@pytest.fixture\ndef tool(): yield; child('')\ndef test_a(tool): pytest.skip()";
    project.write("test_a.py", format!("{start}{after_skip}"));
    pytest(&project, "--cudafault").exits(1).says("kernel `gather`");
    let at_exit = "atexit.register(card.launch_faulty)\ndef test_a(): child('; card.wait()')";
    project.write("test_a.py", format!("{start}{at_exit}"));
    pytest(&project, "--cudafault").exits(1).says("1 passed").says("outside its tests");
}

#[test]
fn an_interrupt_to_pytests_own_process_stops_the_run() {
    let project = with_jobs();
    project
        .write("test_a.py", "import card, time\ndef test_a(): open('ready', 'w'); time.sleep(60)");
    let mut command = pytest_command(&project, "--cudafault");
    // A shell starts a background job with SIGINT ignored, and the tests may be one.
    // SAFETY: `signal` is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut run = project.start(&mut command);
    until("the test runs", || project.path("ready").exists());
    let (_, said) = run.signal(rustix::process::Signal::INT).finish();
    assert!(said.contains("KeyboardInterrupt"), "{said}");
}

#[test]
fn a_test_that_dies_of_a_signal_that_stops_jobs_ends_the_run_and_any_other_does_not() {
    let project = with_jobs();
    let dies_of = |signal: &str| {
        project.write("test_a.py", format!("import card, signal\n\
            def test_a(): signal.signal(signal.{signal}, signal.SIG_DFL); signal.raise_signal(signal.{signal})\n\
            def test_b(): open('{signal}', 'w')"));
        pytest(&project, "--cudafault")
    };
    dies_of("SIGALRM").exits(1).says("go on in a fresh process").says("1 failed, 1 passed");
    for (signal, code) in [("SIGTERM", 143), ("SIGUSR1", 138)] {
        dies_of(signal).exits(code);
        assert!(!project.path(signal).exists(), "{signal}");
    }
}

#[test]
fn the_time_limit_covers_all_the_processes_of_a_run() {
    let project = with_jobs();
    project.write(
        "test_a.py",
        "import card, os, pytest, time\n\
        @pytest.mark.parametrize('n', range(4))\n\
        def test_a(n): time.sleep(1); os.abort()\n\
        def test_last(): open('reached', 'w')",
    );
    let limited = format!("--cudafault-args={MOCK} --timeout 3");
    Outcome::of(pytest_command(&project, "--cudafault").arg(limited)).exits(1);
    assert!(!project.path("reached").exists());
}

#[test]
fn a_later_plug_in_is_loaded_only_by_the_watched_pytest() {
    let project = with_suite();
    project.write("slow.py", "open('loads', 'a').write('once')");
    pytest(&project, "-p slow --cudafault -k never_waits").exits(1).says("1 failed");
    // The second process is the one that goes on after the fault.
    assert_eq!(project.read("loads"), "onceonce");
}
