//! What watching and guarding cost a PyTorch job, beside the other ways to find a kernel. Needs a
//! GPU, and raises device faults.
//!
//! `cargo bench --bench watch`; `-- pairs`, `-- guard`, `-- findings` or `-- extract` runs one part of it.

mod extraction;
mod findings;
mod turns;

use turns::{Turn, compare, median};

const MEMCHECK: [&str; 3] = ["compute-sanitizer", "--report-api-errors", "no"];
const TURNS: usize = 15;
const STEPS_IN_A_TURN: usize = 7;

fn main() {
    let cli = std::env::var("CUDAFAULT_TEST_CLI").unwrap_or(env!("CARGO_BIN_EXE_cudafault").into());
    let parts: [(_, fn(&str)); _] = [
        ("pairs", watching),
        ("guard", guarding),
        ("findings", findings::print_table),
        ("extract", extraction::print_figures),
    ];
    let is_asked = |part: &str| std::env::args().any(|argument| argument == part);
    let runs_all = !parts.iter().any(|(part, _)| is_asked(part));
    parts.iter().filter(|(part, _)| runs_all || is_asked(part)).for_each(|(_, run)| run(&cli));
}

fn step_ratio([plain, other]: &Turn) -> f64 {
    other.step_ms / plain.step_ms
}

/// For each pair of processes: the step's ratio, and what an operation and the memory gain.
fn costs(tool: &[&str], pairs: usize) -> Vec<[f64; 3]> {
    let pair = |_| {
        let turns = compare(tool, TURNS, STEPS_IN_A_TURN);
        let plain = median(&turns, |[plain, _]| plain.step_ms);
        let step = median(&turns, step_ratio);
        let tiny = median(&turns, |[plain, other]| other.tiny_us - plain.tiny_us);
        let mib = median(&turns, |[plain, other]| other.mib - plain.mib);
        println!("  a step of {plain:.2} ms: {step:.3}x, {tiny:+.2} us, {mib:+.0} MiB");
        [step, tiny, mib]
    };
    (0..pairs).map(pair).collect()
}

fn watching(cli: &str) {
    let pairs = costs(&[cli, "try", "--"], 9);
    let [step, tiny, mib] = std::array::from_fn(|index| median(&pairs, |pair| pair[index]));
    println!("watched step: {step:.3}x (target 1.03x)");
    println!("tiny operation: {tiny:+.2} us (target 0.5)");
    println!("memory: {mib:+.0} MiB (target 50)");
    let blocking = compare(&["env", "CUDA_LAUNCH_BLOCKING=1"], TURNS, STEPS_IN_A_TURN);
    println!("CUDA_LAUNCH_BLOCKING=1: {:.2}x", median(&blocking, step_ratio));
}

fn guarding(cli: &str) {
    let pairs = costs(&[cli, "try", "--guard", "--"], 3);
    println!("guarded step: {:.2}x (target 2x)", median(&pairs, |[step, ..]| *step));
    println!("memcheck: {:.1}x", median(&compare(&MEMCHECK, 3, 1), step_ratio));
}
