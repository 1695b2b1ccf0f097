//! Cases by platform, with each result set against the case's usual one.

use crate::output::affected::Affected;
use serde::Serialize;

use super::absence::{self, Absence};
use super::case_page::Summary;
use super::catalogue::{self, Catalogue, Entry};
use super::legend::{self, CellKind, Term};
use super::symptom::{self, Symptom, Variant};
use crate::model::change::ChangeKind;
use crate::model::platform::Platform;

#[derive(Serialize)]
pub struct Matrix {
    /// The columns, grouped by driver and card.
    machines: Vec<Vec<Column>>,
    rows: Vec<Row>,
    cell_legend: Vec<Term>,
    platform_legend: Vec<Term>,
}

/// What a case's results allow to be said about it.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Group {
    Varying,
    /// It excludes some of the platforms, which may be where it would behave otherwise.
    Limited,
    Steady,
    /// It has fewer than two results.
    Uncompared,
}

#[derive(Clone, Serialize)]
struct Column {
    machine: String,
    cuda: String,
    descriptions: Vec<String>,
}

#[derive(Serialize)]
struct Row {
    case: Summary,
    group: Group,
    needs: Vec<String>,
    /// The parts of the observation whose behaviour differs.
    changed_parts: Vec<String>,
    affects: Option<String>,
    cells: Vec<Cell>,
}

#[derive(Serialize)]
struct Cell {
    #[serde(skip)]
    kind: CellKind,
    text: String,
    meaning: String,
    error: Option<&'static str>,
    /// Also the cell's CSS class.
    state: &'static str,
}

fn affects(variants: &[Variant]) -> Option<String> {
    variants.iter().find_map(|variant| {
        let change = variant.changes.iter().find(|change| change.kind == ChangeKind::Behaviour)?;
        let recorded = &[variants[0].observed, variant.observed];
        let lines = [change.before.as_slice(), &change.after];
        Some(Affected { kind: change.kind, twin: Some(change.twin), lines, recorded }.in_words())
    })
}

impl Cell {
    fn recorded(entry: &Entry, variant: &Variant) -> Self {
        let Symptom { kind, text, short, page } = Symptom::of(entry.case, &variant.observed.fault);
        let state = match variant.difference() {
            None => "usual",
            Some(ChangeKind::Behaviour) => "behaviour",
            Some(ChangeKind::Wording) => "wording",
        };
        let error = page.map(|status| status.name);
        Self { kind: CellKind::Recorded(kind), text: short, meaning: text, error, state }
    }

    fn absent(absence: Absence) -> Self {
        let inapplicable = |needed: &str| {
            (CellKind::NotApplicable, "n/a", format!("does not apply: needs {needed}"))
        };
        let (kind, text, meaning) = match absence {
            Absence::Excluded(needed) => inapplicable(&needed),
            Absence::NeedsGpu => inapplicable("a GPU"),
            Absence::Stale => {
                (CellKind::Stale, "stale", "recorded for an earlier version of the case".into())
            }
            Absence::NotRecorded => (CellKind::NotRecorded, "?", "not recorded".into()),
        };
        let state = if kind == CellKind::NotApplicable { "inapplicable" } else { "absent" };
        Self { kind, text: text.into(), meaning, error: None, state }
    }
}

fn row(entry: &Entry, platforms: &[&Platform]) -> Row {
    let variants = symptom::variants(&entry.runs);
    let cell = |platform: &&Platform| match variants
        .iter()
        .find(|variant| variant.platforms.contains(platform))
    {
        Some(variant) => Cell::recorded(entry, variant),
        None => Cell::absent(absence::of(entry, platform)),
    };
    let changes = variants.iter().flat_map(|variant| &variant.changes);
    let behavioural = changes.filter(|change| change.kind == ChangeKind::Behaviour);
    let mut changed_parts: Vec<_> = behavioural.map(|change| change.part.to_string()).collect();
    changed_parts.sort();
    changed_parts.dedup();
    let (case, needs) = (Summary::of(entry), absence::needs(entry, platforms));
    let group = match entry.runs.len() {
        _ if case.varies => Group::Varying,
        _ if !needs.is_empty() => Group::Limited,
        2.. => Group::Steady,
        _ => Group::Uncompared,
    };
    Row {
        case,
        group,
        needs,
        changed_parts,
        affects: affects(&variants),
        cells: platforms.iter().map(cell).collect(),
    }
}

pub fn of(catalogue: &Catalogue) -> Matrix {
    let platforms: Vec<_> = catalogue.platforms.iter().map(|(platform, _)| platform).collect();
    let rows: Vec<_> = catalogue.entries.iter().map(|entry| row(entry, &platforms)).collect();
    let cells = rows.iter().flat_map(|row| &row.cells);
    let cell_legend = legend::of_cells(cells.map(|cell| (cell.kind, cell.text.as_str())));
    let columns = catalogue.platforms.iter().map(|(platform, descriptions)| Column {
        machine: catalogue::machine(platform),
        cuda: platform.cuda.clone(),
        descriptions: descriptions.iter().cloned().collect(),
    });
    let columns: Vec<_> = columns.collect();
    let machines = columns.chunk_by(|left, right| left.machine == right.machine);
    Matrix {
        machines: machines.map(Vec::from).collect(),
        rows,
        cell_legend,
        platform_legend: legend::of_platforms(&platforms),
    }
}
