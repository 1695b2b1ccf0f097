//! What it costs to leave cudafault on: for a pytest suite, and over ten million calls. Needs a GPU
//! and PyTorch, Triton and pytest, with the wheel installed.
//!
//! `cargo bench --bench left_on`; `-- pytest` or `-- calls` runs one part of it.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

const PAIRS: usize = 15;
const SUITE: &str = include_str!("../tests/watch/programs/suite_on_gpu.py");

fn run(folder: &Path, words: &[&str]) -> (f64, String) {
    let start = Instant::now();
    let ran = Command::new("timeout").arg("300").args(words).current_dir(folder).output().unwrap();
    let printed = String::from_utf8_lossy(&ran.stdout).into_owned();
    assert!(ran.status.success(), "{printed}{}", String::from_utf8_lossy(&ran.stderr));
    (start.elapsed().as_secs_f64(), printed)
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let is_asked = |part: &str| std::env::args().any(|argument| argument == part);
    if is_asked("pytest") || !is_asked("calls") {
        plug_in(folder.path());
    }
    if is_asked("calls") || !is_asked("pytest") {
        many_calls(folder.path());
    }
}

fn plug_in(folder: &Path) {
    std::fs::write(folder.join("test_suite.py"), SUITE).unwrap();
    // As on a CI runner, each run compiles its Triton kernels.
    let suite = |options: &[&str]| {
        let cache = tempfile::tempdir().unwrap();
        let cache = format!("TRITON_CACHE_DIR={}", cache.path().display());
        let pytest = ["env", &cache, "python3", "-m", "pytest", "-k", "not faulty"];
        run(folder, &[&pytest, options].concat()).0
    };
    suite(&[]);
    let pairs = (0..PAIRS).map(|_| [suite(&[]), suite(&["--cudafault"])]);
    let mut pairs =
        Vec::from_iter(pairs.inspect(|pair| println!("plain and watched: {pair:.2?} s")));
    pairs.sort_by(|left, right| (left[1] / left[0]).total_cmp(&(right[1] / right[0])));
    let [plain, watched] = pairs[PAIRS / 2];
    println!("the plug-in: {:.3}x of {plain:.1} s (target 1.05x)", watched / plain);
}

fn many_calls(folder: &Path) {
    std::fs::write(folder.join("many_calls.py"), include_str!("many_calls.py")).unwrap();
    print!("{}", run(folder, &["cudafault", "try", "--", "python3", "many_calls.py"]).1);
}
