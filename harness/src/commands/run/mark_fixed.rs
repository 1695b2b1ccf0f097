//! `--mark-fixed`: turns a case that says "it reproduces" into one that says "it stays fixed".

use std::path::Path;

use toml_edit::{DocumentMut, Item, Table, value};

use super::{Quietly, RunSettings, Session};
use crate::check::settle::Policy;
use crate::check::snapshot::Snapshot;
use crate::check::suite::Suite;
use crate::check::suite::Suites;
use crate::model::case::{self, Case};
use crate::model::observation::Observation;
use crate::model::verdict::{CaseResult, Results, Verdict};
use crate::sys::error::{Error, Result};
use crate::sys::{files, folders, text};

const MARK: &str = "Stays fixed: ";
/// The key for text that a stream holds, and the key for text that it lacks.
const STREAMS: [(&str, &str); 2] = [("stdout", "stdout_lacks"), ("stderr", "stderr_lacks")];

/// Changes nothing unless the case is healthy in every run. Returns what to tell the user.
pub fn mark_fixed(settings: &RunSettings, filters: &[String]) -> Result<String> {
    let suites = Suites::open(&settings.suites)?;
    let ([_], &[(index, case)]) = (filters, &suites.select(filters)?.cases[..]) else {
        return Err(Error::usage("--mark-fixed takes one case; give its id"));
    };
    let suite = &suites.0[index];
    if suite.is_embedded() {
        return Err(Error::usage("the built-in suite is read-only; name yours with --suite"));
    }
    check_names_a_symptom(case)?;
    let file = suite.shown(&case.file());
    let mut healthy =
        as_healthy(case, &text::decode_lossy(&files::read(&file, case::SIZE_LIMIT)?))?;
    let folder = suite.folder(|| unreachable!("it is not embedded"))?;
    let run = |healthy: &DocumentMut, bless: bool| {
        let policy = Policy { bless, strict: false, ..settings.policy };
        // A finding is seen to be gone only under its tool.
        let sanitize = case.expect.sanitizer.is_some();
        let guard = case.has_guard_recording();
        let settings = RunSettings {
            suites: vec![folder.clone()],
            policy,
            sanitize,
            guard,
            ..settings.clone()
        };
        let mut suite = Suite::of_one(&folder, &case.id, &healthy.to_string())?;
        // Until the case has been seen to be fixed it may still fault, so the safety rules hold.
        suite.cases[0].device_fault = case.device_fault && !bless;
        let session = Session::of(Suites(vec![suite]), settings, &[])?;
        let results = session.results(session.run_all(&Quietly));
        session.check_running().and_then(|()| check_healthy(case, &results)).map(|()| results)
    };
    // Blessing would accept a leak, so the first run only looks.
    let results = run(&healthy, false)?;
    let names_text = STREAMS.iter().any(|(_, lacks)| healthy["expect"].get(lacks).is_some());
    if case.expect.is_healthy() && !names_text && !case.title.starts_with(MARK) {
        let snapshots = settings.snapshots.clone().unwrap_or(folder.join("snapshots"));
        forbid_what_is_gone(&mut healthy, case, &results, &snapshots)?;
    }
    run(&healthy, true)?;
    files::write_atomically(&file, healthy.to_string().as_bytes())?;
    let forbidden = STREAMS.iter().filter_map(|(stream, lacks)| {
        let text = healthy["expect"].get(lacks)?.as_str()?;
        Some(format!("it fails if its {stream} holds {text:?} again\n"))
    });
    let (id, file, forbidden) = (&case.id, file.display(), String::from_iter(forbidden));
    let guarded = match case.is_guarded() {
        true => "it stays guarded, so it still runs only with --device-faults\n",
        false => "",
    };
    Ok(format!("{id} is fixed, and {file} now expects it to stay so\n{forbidden}{guarded}"))
}

/// Such a case would count as fixed while the text is still missing, and as broken once it is there.
fn check_names_a_symptom(case: &Case) -> Result<()> {
    let expect = &case.expect;
    let only_forbids = expect.is_healthy()
        && expect.stdout.is_none()
        && expect.stderr.is_none()
        && (expect.stdout_lacks.is_some() || expect.stderr_lacks.is_some());
    if only_forbids && !case.title.starts_with(MARK) {
        return Err(Error::usage(format!(
            "{} only forbids text, so nothing shows that it is fixed; if the missing text was the \
             symptom, drop `_lacks` from its key and run the case with --bless",
            case.id
        )));
    }
    Ok(())
}

fn as_healthy(case: &Case, text: &str) -> Result<DocumentMut> {
    let mut document: DocumentMut = text.parse().map_err(Error::usage)?;
    let earlier = document.remove("expect").unwrap_or_default();
    let mut expect = Table::new();
    if case.is_observed() {
        expect["silent"] = value(true);
    }
    expect["exit_code"] = value(0);
    for (holds, lacks) in STREAMS {
        let mut texts = [holds, lacks].into_iter().filter_map(|key| earlier.get(key)?.as_str());
        if let Some(symptom) = texts.find(|text| !text.is_empty()) {
            expect[lacks] = value(symptom);
        }
        if texts.any(|text| !text.is_empty()) {
            return Err(Error::usage(format!(
                "{} has both `{holds}` and `{lacks}`, and a fixed case can forbid only one text; \
                 remove the one that you can spare",
                case.id
            )));
        }
    }
    if let Some(expected) = &case.expect.sanitizer {
        expect["sanitizer"]["tool"] = value(expected.tool.name());
    }
    if case.is_guarded() || case.has_guard_recording() {
        expect["guard"] = value(case::NOTHING);
    }
    document["expect"] = Item::Table(expect);
    // These parts varied with the fault. Left out of the snapshot, they would hide its return.
    if let Some(racy) = document.get_mut("racy").and_then(Item::as_array_mut) {
        racy.retain(|part| !matches!(part.as_str(), Some("exit" | "leaks" | "echoes")));
    }
    // The case then runs without --device-faults, as a regression test must, unless it is guarded.
    document["device_fault"] = value(false);
    if !case.title.starts_with(MARK) {
        document["title"] = value(format!("{MARK}{}", case.title));
    }
    Ok(document)
}

fn not_fixed(case: &Case, why: &str) -> Error {
    Error::failure(format!("{} is not seen to be fixed, and is left as it was: {why}", case.id))
}

fn check_healthy(case: &Case, results: &Results) -> Result<()> {
    let complaint = |result: &CaseResult| {
        let leak = result.observed.as_ref().and_then(|seen| seen.fault.leaks.first());
        let problem = result.problems.first().map(|problem| problem.happened.clone());
        let is_flaky = result.verdict == Verdict::Flaky;
        problem
            .or(leak.map(ToString::to_string))
            .or(result.reason.clone())
            .or(is_flaky.then(|| "its runs disagree".into()))
    };
    match results.cases().find_map(complaint) {
        Some(why) => Err(not_fixed(case, &why)),
        None => results
            .error
            .clone()
            .map_or(Ok(()), |message| Err(Error { exit: results.exit(), message })),
    }
}

/// For a case whose only symptom is in its snapshot. A snapshot guards one platform, so the first
/// line that is no longer printed goes into the expectation, which guards all.
fn forbid_what_is_gone(
    healthy: &mut DocumentMut,
    case: &Case,
    results: &Results,
    snapshots: &Path,
) -> Result<()> {
    for run in &results.runs {
        let Some(result) = run.cases.iter().find(|result| result.id == case.id.as_str()) else {
            continue;
        };
        let platform = result.baseline.as_ref().unwrap_or(&run.platform);
        let path = snapshots.join(platform.folder()).join(format!("{}.snap", case.id));
        let (Some(now), true) = (&result.observed, folders::is_present(&path)?) else { continue };
        let before = Snapshot::read(&path)?.observed;
        if before.agrees_with(now) {
            continue;
        }
        let streams = |seen: &Observation| [seen.stdout.join("\n"), seen.stderr.join("\n")];
        let both = streams(&before.fault).into_iter().zip(streams(&now.fault));
        for ((_, lacks), (before, now)) in STREAMS.into_iter().zip(both) {
            let mut gone = before.lines().map(str::trim).filter(|line| !now.contains(line));
            // A line whose numbers have merely moved says less, and under a tolerance nothing.
            let words = |text: &str| text.replace(char::is_numeric, "");
            let words_now = words(&now);
            let reworded = gone.clone().find(|line| !words_now.contains(&words(line)));
            if let Some(gone) = reworded.or(gone.next().filter(|_| case.tolerance.is_none())) {
                healthy["expect"][lacks] = value(gone);
            }
        }
        return Ok(());
    }
    Err(not_fixed(
        case,
        "its [expect] names no fault, and it differs from no snapshot; if the fault is in what it \
         printed, give that text as `stdout` or `stderr` under [expect]",
    ))
}
