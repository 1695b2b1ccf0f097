//! Times the workload with and without a tool. Both processes are alive at once and take turns on the
//! same cores, because a shared machine's speed drifts by more than watching costs.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Figures {
    pub step_ms: f64,
    pub tiny_us: f64,
    pub mib: f64,
}

/// Without the tool, and with it.
pub type Turn = [Figures; 2];

struct Workload {
    child: Child,
    printed: Lines<BufReader<ChildStdout>>,
}

impl Workload {
    fn start(under: &[&str]) -> Self {
        let mut command = Command::new("timeout");
        command.arg("120").args(under).args(["python3", "-c", include_str!("workload.py")]);
        command.args(under.contains(&"try").then_some("watched"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { printed: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn ask(&mut self, steps: usize) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{steps}").unwrap();
    }

    fn answer(&mut self) -> Figures {
        let figures = self.printed.find_map(|line| serde_json::from_str(&line.unwrap()).ok());
        figures.expect("the workload ended before its turn did")
    }

    fn finish(mut self) {
        drop(self.child.stdin.take());
        let rest = Vec::from_iter(self.printed.map(Result::unwrap));
        assert!(self.child.wait().unwrap().success(), "{}", rest.join("\n"));
    }
}

/// Starts a fresh pair of processes, which take `turns` turns of `steps` steps after a warm-up.
pub fn compare(tool: &[&str], turns: usize, steps: usize) -> Vec<Turn> {
    let mut pair = [&[], tool].map(Workload::start);
    pair.iter_mut().for_each(|workload| workload.ask(2 * steps));
    pair.iter_mut().for_each(|workload| _ = workload.answer());
    let take_turn = |workload: &mut Workload| {
        workload.ask(steps);
        workload.answer()
    };
    let turns = (0..turns).map(|_| pair.each_mut().map(take_turn)).collect();
    pair.into_iter().for_each(Workload::finish);
    turns
}

pub fn median<T>(all: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut values = Vec::from_iter(all.iter().map(figure));
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
