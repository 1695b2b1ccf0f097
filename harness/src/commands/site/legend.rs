//! What the matrix's words and the platforms' names mean.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::absence;
use super::symptom::SymptomKind;
use crate::model::platform::Platform;

#[derive(PartialEq, Serialize)]
pub struct Term {
    words: Vec<String>,
    meaning: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CellKind {
    Recorded(SymptomKind),
    NotApplicable,
    NotRecorded,
    Stale,
}

fn meaning(kind: CellKind) -> &'static str {
    use {CellKind::*, SymptomKind::*};
    match kind {
        Recorded(Error) => "The first error's code, CUDA's or a library's. It links to the error.",
        Recorded(UnnumberedError) => "An error whose code is not known.",
        Recorded(NoError) => "No call failed, and the program ended normally.",
        Recorded(WrongResult) => "No call failed, but the program's result was wrong.",
        Recorded(Leak) => "No call failed, but memory or handles were never released.",
        Recorded(CompileError) => "The program did not compile.",
        Recorded(Hang) => "The program was stopped at its time limit.",
        Recorded(Signal) => "This signal killed the program before any call failed.",
        Recorded(Message) => "The program failed in its own words, which name no error's code.",
        Recorded(ExitCode) => "No call failed, but the program exited with this code.",
        NotApplicable => {
            "Does not apply: the case needs a GPU, or another toolkit, driver or card."
        }
        NotRecorded => "Not recorded: the case may apply here, but no run is stored.",
        Stale => "Recorded for an earlier version of the case, and so left out.",
    }
}

/// A term for each kind among these cells, which are given with their texts.
pub fn of_cells<'a>(cells: impl Iterator<Item = (CellKind, &'a str)>) -> Vec<Term> {
    let mut words = BTreeMap::<_, BTreeSet<_>>::new();
    for (kind, text) in cells {
        let is_code = kind == CellKind::Recorded(SymptomKind::Error);
        words.entry(kind).or_default().insert(if is_code { "a number" } else { text }.to_string());
    }
    let term = |(kind, words)| Term { words: Vec::from_iter(words), meaning: meaning(kind).into() };
    words.into_iter().map(term).collect()
}

/// One term for all the drivers that are named "NEW on OLD".
pub fn forward_compatibility(platforms: &[&Platform]) -> Option<Term> {
    let drivers = platforms.iter().filter_map(|platform| platform.driver.split_once("-on-"));
    let mut words: Vec<_> =
        drivers.map(|(loaded, kernel)| format!("{loaded} on {kernel}")).collect();
    words.dedup();
    let meaning = "The program loaded the first driver's libcuda over the second's kernel module, \
        which is forward compatibility. nvidia-smi shows the second.";
    (!words.is_empty()).then(|| Term { words, meaning: meaning.into() })
}

pub fn of_platforms(platforms: &[&Platform]) -> Vec<Term> {
    let term = |word: String, meaning: String| Term { words: vec![word], meaning };
    let capabilities: BTreeSet<_> =
        platforms.iter().copied().filter_map(absence::capability).collect();
    let cards = capabilities.into_iter().map(|capability| {
        term(capability.sm(), format!("A card of compute capability {capability}."))
    });
    let no_gpu = platforms.iter().any(|platform| !platform.has_gpu()).then(|| {
        term("no GPU".into(), "A machine with no card, where only some cases can run.".into())
    });
    forward_compatibility(platforms).into_iter().chain(cards).chain(no_gpu).collect()
}
