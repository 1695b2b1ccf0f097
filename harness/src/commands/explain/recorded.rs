//! What the built-in recordings know: the names that toolkits dropped, and the driver's own words.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use crate::check::api_table;
use crate::check::compare;
use crate::check::suite::embedded;
use crate::model::api_table::{ApiTable, Section};
use crate::model::platform::Version;
use crate::sys::text;

/// Lines that only repeat the status, or that healthy programs get too.
const SAYS_NOTHING: [&str; 3] = ["Returning ", "Sticky error detected", "Kernel ("];

/// The first recorded toolkit that lacks `name`, which is a field if it has an `owner`.
pub fn removal(owner: Option<&str>, name: &str) -> Option<Version> {
    static REMOVED: LazyLock<HashMap<String, Version>> = LazyLock::new(removed_names);
    // Most undefined names are the user's own, and need no table read.
    let full = owner.map_or(name.into(), |owner| format!("{owner}.{name}"));
    full.get(..2).filter(|start| start.eq_ignore_ascii_case("cu"))?;
    REMOVED.get(&full).copied()
}

/// Whether any recorded toolkit declares it.
pub fn is_function(name: &str) -> bool {
    let mut declared = tables().iter().flat_map(|(_, table)| table.entries(Section::Functions));
    declared.any(|(function, _)| function == name)
}

/// One for each toolkit, the oldest first.
fn tables() -> &'static [(Version, ApiTable)] {
    static TABLES: LazyLock<Vec<(Version, ApiTable)>> = LazyLock::new(read_tables);
    &TABLES
}

fn read_tables() -> Vec<(Version, ApiTable)> {
    let mut files: Vec<_> = embedded::files("snapshots")
        .into_iter()
        .filter(|(path, _)| path.ends_with(api_table::FILE))
        .filter_map(|(path, bytes)| Some((toolkit_of(&path)?, path, bytes)))
        .collect();
    files.sort_by_key(|(toolkit, ..)| *toolkit);
    files.dedup_by_key(|(toolkit, ..)| *toolkit);
    let parse = |path, bytes| api_table::parse(path, bytes).expect("a built-in table");
    files.iter().map(|(toolkit, path, bytes)| (*toolkit, parse(path, bytes))).collect()
}

pub fn removed_names() -> HashMap<String, Version> {
    let in_headers = [Section::Functions, Section::Fields, Section::Enumerators, Section::Macros];
    let mut removed = HashMap::new();
    for ((_, older), (toolkit, newer)) in tables().iter().zip(tables().iter().skip(1)) {
        let changes = api_table::changes(older, newer).into_iter();
        let gone =
            changes.filter(|change| change.after.is_none() && in_headers.contains(&change.section));
        removed.extend(gone.map(|change| (change.name, *toolkit)));
    }
    removed
}

fn toolkit_of(path: &Path) -> Option<Version> {
    path.iter().find_map(|folder| folder.to_str()?.strip_prefix("cuda-")?.parse().ok())
}

/// The reasons that drivers logged for each case's fault, by the case's id.
pub fn driver_reasons(case: &str) -> &'static [String] {
    static REASONS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
        let mut reasons = HashMap::<String, Vec<String>>::new();
        for (path, bytes) in embedded::files("snapshots") {
            let Some((id, lines)) = case_of(&path).zip(fault_driver_log(bytes)) else { continue };
            let known = reasons.entry(id).or_default();
            for reason in compare::relevant_log(&lines).filter_map(|line| line.strip_prefix("[E] "))
            {
                if !SAYS_NOTHING.iter().any(|start| reason.starts_with(start))
                    && !known.iter().any(|seen| seen == reason)
                {
                    known.push(reason.into());
                }
            }
        }
        reasons
    });
    REASONS.get(case).map_or(&[], Vec::as_slice)
}

fn case_of(snapshot: &Path) -> Option<String> {
    snapshot.extension().filter(|extension| *extension == "snap")?;
    let (family, name) = (snapshot.parent()?.file_name()?, snapshot.file_stem()?);
    Some(format!("{}/{}", family.display(), name.display()))
}

fn fault_driver_log(snapshot: &[u8]) -> Option<Vec<String>> {
    let whole = text::decode_lossy(snapshot);
    let (_, body) = whole.split_once("\n---\n").filter(|_| whole.contains("driver_log"))?;
    let body: toml::Table = body.parse().ok()?;
    body.get("fault")?.get("driver_log")?.clone().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_removed_only_if_an_earlier_toolkit_had_it() {
        let thirteen = Some(Version::new(13, 0));
        assert_eq!(removal(None, "cudaThreadSynchronize"), thirteen);
        assert_eq!(removal(Some("cudaDeviceProp"), "clockRate"), thirteen);
        assert_eq!(removal(Some("cudaDeviceProp"), "clockrate"), None);
        assert_eq!(removal(None, "cudaMalloc"), None);
    }

    #[test]
    fn a_case_has_the_drivers_reason_once_and_without_the_status() {
        let [older, newer] = driver_reasons("launch/empty-grid") else { panic!("two wordings") };
        assert!(older.starts_with("Grid Dimensions (0,1,1) include"));
        assert_eq!(newer, "Grid Dimension X must be nonzero");
    }
}
