//! Needs a GPU and nvcc, and raises each of the catalogue's device faults three times: `-- --ignored`.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use regex_lite::Regex;
use serde_json::Value as Json;
use toml::{Table, Value};

use crate::common::repository;
use crate::support::{Outcome, Project, cli_path};

const AT_ONCE: usize = 16;
/// What the driver says on the program's standard error when it dumps.
const DUMP_NOTICE: &str = "Starting GPU coredump generation[^\n]*\n";

/// The first fails in a library before the driver is loaded, which is hidden from a command. The
/// second calls through a pointer that the runtime gave it, which is hidden from a source.
const SEEN_ONE_WAY: [&str; 2] = ["cufft-empty-batch.cu", "unversioned-driver-entry-point.cu"];
/// It prints what a copy brought although the copy failed.
const READS_AFTER_FAULT: &str = "fault-spreads-to-workers.cu";

/// One program of a case, with the keys that apply to it.
struct Twin {
    source: PathBuf,
    keys: Table,
    is_fixed: bool,
}

/// `CUDAFAULT_TEST_CASES` filters them. All but those that need another driver, a small card or OpenCL, or do not compile.
fn twins() -> Vec<Twin> {
    let filter = std::env::var("CUDAFAULT_TEST_CASES").unwrap_or_default();
    let listed = Project::new().run(&format!("list {filter} --json")).exits(0).json();
    let of_case = |case: &serde_json::Value| {
        let (root, id) = (repository(), case["id"].as_str().unwrap());
        let text = std::fs::read_to_string(root.join(format!("cases/{id}.toml"))).unwrap();
        let keys: Table = text.parse().unwrap();
        let is_special = ["driver", "card_memory"].iter().any(|key| keys.contains_key(*key))
            || keys["expect"].get("compile_error").is_some()
            || keys.contains_key("command")
            || keys.get("requires").is_some_and(|requires| requires.get("memory").is_some())
            || ["opencl/", "regression/"].iter().any(|family| id.starts_with(family));
        let mut fixed = keys.clone();
        fixed.extend(keys.get("fixed").and_then(Value::as_table).cloned().unwrap_or_default());
        let source = root.join(format!("kernels/{id}.cu"));
        let own = Some(source.with_extension("fixed.cu")).filter(|file| file.exists());
        let fixed = Twin { source: own.unwrap_or(source.clone()), keys: fixed, is_fixed: true };
        (!is_special).then_some([Twin { source, keys, is_fixed: false }, fixed])
    };
    listed["cases"].as_array().unwrap().iter().filter_map(of_case).flatten().collect()
}

impl Twin {
    fn words(&self, key: &str) -> Vec<&str> {
        self.keys
            .get(key)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect()
    }

    fn flags(&self) -> Vec<String> {
        let arch =
            self.keys.get("arch").and_then(Value::as_str).map(|arch| format!("-arch={arch}"));
        self.words("flags").into_iter().map(String::from).chain(arch).collect()
    }

    fn sources(&self) -> Vec<PathBuf> {
        let others = self.words("sources").into_iter().filter(|file| file.ends_with(".cu"));
        [self.source.clone()].into_iter().chain(others.map(Into::into)).collect()
    }

    fn build(&self, program: &Path) {
        let mut nvcc = std::process::Command::new("nvcc");
        nvcc.args((!self.keys.contains_key("arch")).then_some("-arch=native"));
        nvcc.current_dir(repository())
            .args(self.flags())
            .args(self.sources())
            .arg("-o")
            .arg(program);
        Outcome::of(nvcc.args([
            "-g",
            "-Xlinker=--as-needed",
            "-lcuda",
            "-lcublas",
            "-lcufft",
            "-lnvrtc",
        ]))
        .exits(0);
    }

    fn as_source(&self, project: &Project, variables: &[String]) -> Json {
        let mut command = project.command(cli_path());
        command
            .current_dir(repository())
            .args(["try", "--no-dump", "--json=-"])
            .args(self.sources());
        command.args(
            self.flags().iter().map(|flag| format!("--nvcc={}", shlex::try_quote(flag).unwrap())),
        );
        command.args(variables.iter().map(|variable| format!("--env={variable}")));
        Outcome::of(command.arg("--").args(self.words("args"))).json()["attempts"][0]["outcomes"][0]
            .take()
    }

    /// How its watched run differs from its plain one, or from its run as a source.
    fn difference(&self) -> Option<String> {
        static FAULTING: Mutex<()> = Mutex::new(());
        let project = Project::new();
        self.build(&project.path("app"));
        let variables = self.keys.get("env").and_then(Value::as_table).into_iter().flatten();
        let variables: Vec<_> =
            variables.map(|(name, value)| format!("{name}={}", value.as_str().unwrap())).collect();
        let words = variables.iter().map(String::as_str).chain(["./app"]).chain(self.words("args"));
        let words: Vec<_> = words.collect();
        let faults = !self.is_fixed && self.keys["device_fault"].as_bool().unwrap();
        let _alone =
            faults.then(|| FAULTING.lock().unwrap_or_else(|poisoned| poisoned.into_inner()));
        let plain = project.command("timeout").args(["60", "env"]).args(&words).output().unwrap();
        assert_ne!(plain.status.code(), Some(124), "{} hung", self.source.display());
        let mut watching = project.command(cli_path());
        let tried = Outcome::of(
            watching.args(["try", "--timeout=60", "--json=-", "--", "env"]).args(&words),
        );
        let outcome = &tried.json()["attempts"][0]["outcomes"][0];
        let address = Regex::new(&format!("0x[0-9a-f]{{8,}}|{DUMP_NOTICE}")).unwrap();
        let is_racy = |part: &str| !self.is_fixed && self.words("racy").contains(&part);
        let differs = |(part, bytes): &(&str, &Vec<u8>)| {
            let [plain, watched] =
                [&String::from_utf8_lossy(bytes), outcome[part].as_str().unwrap()]
                    .map(|text| address.replace_all(text, "").into_owned());
            let is_undefined = *part == "stdout" && self.source.ends_with(READS_AFTER_FAULT);
            plain != watched && !is_racy(part) && !is_undefined
        };
        let signal = plain.status.signal().and_then(signal_hook::low_level::signal_name);
        let ends_alike = outcome["exit_code"].as_i64() == plain.status.code().map(i64::from)
            && outcome["signal"].as_str() == signal;
        let is_alike = (ends_alike || is_racy("exit"))
            && ![("stdout", &plain.stdout), ("stderr", &plain.stderr)].iter().any(differs);

        let is_blamed = self.is_fixed && outcome["failed"] == true;
        assert_ne!(
            outcome["timed_out"],
            true,
            "{} hung when it was watched",
            self.source.display()
        );
        let (command, source) =
            (findings(outcome), findings(&self.as_source(&project, &variables)));
        let name = self.source.display();
        // The driver never hears of such an error, and a program that never loads the driver is not seen.
        let is_runtimes = source.call.starts_with("cuda") || source.call.starts_with("kernel<<<");
        let is_unseen = is_runtimes && command.first != source.first
            || tried.stderr.contains("no CUDA call was seen")
            || SEEN_ONE_WAY.iter().any(|file| self.source.ends_with(file));
        if is_unseen {
            println!("seen one way only: {name}: {source:?}, {command:?}");
        }
        let agrees = (is_unseen || command.first == source.first)
            && (command.leaks == source.leaks || is_racy("leaks") || outcome["calls"].is_null());
        let whole = if is_alike && !is_blamed {
            String::new()
        } else {
            format!("\n{plain:?}\n{}", tried.stderr)
        };
        (!is_alike || is_blamed || !agrees)
            .then(|| format!("{name}: {source:?}, {command:?}{whole}"))
    }
}

/// By line and number, since a static runtime's calls are seen under the driver's names.
#[derive(Debug)]
struct Findings {
    call: String,
    first: Option<(Option<u64>, i64)>,
    leaks: BTreeMap<Option<u64>, u64>,
}

fn findings(outcome: &Json) -> Findings {
    let (first, line) =
        (&outcome["failures"][0], |found: &Json| found["stack"][0]["line"].as_u64());
    let mut leaks = BTreeMap::new();
    for leak in outcome["leaks"].as_array().into_iter().flatten() {
        *leaks.entry(line(leak)).or_default() +=
            leak["made"].as_u64().unwrap() - leak["released"].as_u64().unwrap();
    }
    let call = first["call"].as_str().unwrap_or_default().into();
    Findings { call, first: first["code"].as_i64().map(|code| (line(first), code)), leaks }
}

#[test]
#[ignore = "needs a GPU"]
fn with_a_static_runtime_each_program_behaves_as_unwatched_and_gets_its_sources_findings() {
    let twins = twins();
    let (pending, differences) = (Mutex::new(twins.iter()), Mutex::new(Vec::new()));
    let next = || pending.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                for twin in std::iter::from_fn(next) {
                    let difference = twin.difference();
                    // So that a run which is cut short shows how far it came.
                    let verdict = difference.as_deref().unwrap_or("alike");
                    println!("{} (fixed: {}): {verdict}", twin.source.display(), twin.is_fixed);
                    differences.lock().unwrap().extend(difference);
                }
            });
        }
    });
    let differences = differences.into_inner().unwrap();
    println!("{} programs, {} differences", twins.len(), differences.len());
    assert!(!twins.is_empty() && differences.is_empty());
}
