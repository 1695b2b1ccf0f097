//! API tables on disk, and what differs between two of them.

use crate::model::api_table::{
    ApiChange, ApiTable, Entries, NOT_ASKED, STATES, Section, VARIES, source_name,
};
use crate::sys::error::{Error, Result};
use crate::sys::format::{self, LAST_LINE};
use crate::sys::{files, text};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// In a platform's folder of snapshots.
pub const FILE: &str = "api.toml";
const SIZE_LIMIT: u64 = 16 * files::MIB;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(flatten)]
    table: ApiTable,
}

pub fn read(path: &Path) -> Result<ApiTable> {
    parse(path, &files::read(path, SIZE_LIMIT)?)
}

pub fn parse(path: &Path, bytes: &[u8]) -> Result<ApiTable> {
    let stored: Stored = format::parse_toml(path, bytes)?;
    format::check(path, stored.format)?;
    match text::decode_lossy(bytes).trim_end().ends_with(LAST_LINE) {
        true => Ok(stored.table),
        false => Err(Error::usage(format!(
            "the API table {} is truncated; restore it, or remove it and bless it again",
            path.display()
        ))),
    }
}

pub fn write(path: &Path, table: &ApiTable) -> Result<()> {
    let stored = Stored { format: format::CURRENT, table: table.clone() };
    let body = toml::to_string(&stored).map_err(Error::machine)?;
    files::write_atomically(path, format!("{body}\n{LAST_LINE}\n").as_bytes())
}

/// Only what both tables observed is compared.
pub fn changes(before: &ApiTable, after: &ApiTable) -> Vec<ApiChange> {
    let mut changes = Vec::new();
    for (&section, old) in &before.sections {
        let is_comparable = !section.depends_on_card() || before.card == after.card;
        let Some(new) = after.sections.get(&section).filter(|_| is_comparable) else { continue };
        let mut add =
            |name: &str, probe: Option<String>, before: Option<&str>, after: Option<&str>| {
                if before != after && ![before, after].contains(&Some(VARIES)) {
                    let [before, after] = [before, after].map(|value| value.map(Into::into));
                    changes.push(ApiChange { section, name: name.into(), probe, before, after });
                }
            };
        match section {
            Section::Answers => {
                for (call, old, new) in common(old, new) {
                    let name = source_name(call.split('(').next().unwrap_or(call));
                    let cells = old.split(' ').zip(new.split(' ')).zip(STATES);
                    for ((old, new), state) in cells
                        .filter(|((old, new), _)| old != new && ![*old, *new].contains(&NOT_ASKED))
                    {
                        add(name, Some(format!("{call} {state}")), Some(old), Some(new));
                    }
                }
            }
            Section::EntryPoints | Section::Attributes | Section::Defaults => {
                common(old, new).for_each(|(key, old, new)| add(key, None, Some(old), Some(new)));
            }
            Section::Functions => {
                for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                    let [old, new] = [old, new].map(|functions| declaration(functions, name));
                    let parameters = [old, new]
                        .map(|found| found.map(|text| text.split_once('(').map(|(_, rest)| rest)));
                    if parameters[0] != parameters[1] {
                        add(name, None, old, new);
                    }
                }
            }
            _ => {
                let (old, new) = (listed(section, old, new), listed(section, new, old));
                for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                    let [old, new] = [&old, &new].map(|names| names.get(name).copied());
                    if old.is_none() || new.is_none() {
                        add(name, None, old, new);
                    }
                }
            }
        }
    }
    // A name that turns from an enumerator or a function into a macro, or back, still compiles.
    let spelled = [before, after].map(names_in_headers);
    changes.retain(|change| {
        let is_name =
            matches!(change.section, Section::Functions | Section::Enumerators | Section::Macros);
        let came_or_went = change.before.is_none() || change.after.is_none();
        !(is_name
            && came_or_went
            && spelled.iter().all(|names| names.contains(change.name.as_str())))
    });
    changes
}

fn names_in_headers(table: &ApiTable) -> BTreeSet<&str> {
    let lists = table.entries(Section::Enumerators).chain(table.entries(Section::Macros));
    let functions = table.entries(Section::Functions).map(|(name, _)| name.as_str());
    lists.flat_map(|(_, list)| list.split(' ')).chain(functions).collect()
}

fn common<'a>(
    old: &'a Entries,
    new: &'a Entries,
) -> impl Iterator<Item = (&'a str, &'a str, &'a str)> {
    old.iter().filter_map(|(key, old)| Some((key.as_str(), old.as_str(), new.get(key)?.as_str())))
}

/// A symbol that has become its function's default can still be named in full.
fn declaration<'a>(functions: &'a Entries, name: &str) -> Option<&'a str> {
    let is_its_symbol = |declared: &&String| declared.split('(').next() == Some(name);
    functions
        .get(name)
        .or_else(|| functions.get(source_name(name)).filter(is_its_symbol))
        .map(String::as_str)
}

/// Each name in the lists of a section, with its list's key.
fn listed<'a>(section: Section, lists: &'a Entries, others: &Entries) -> BTreeMap<String, &'a str> {
    let mut names = BTreeMap::new();
    for (key, list) in lists {
        let words = list.split_whitespace();
        match (section, others.contains_key(key)) {
            // That library was not loaded on the other side.
            (Section::Exports, false) => {}
            (Section::Fields, false) => _ = names.insert(key.clone(), key.as_str()),
            (Section::Fields, true) => {
                names.extend(words.map(|field| (format!("{key}.{field}"), key.as_str())))
            }
            _ => names.extend(words.map(|word| (word.into(), key.as_str()))),
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use Section::*;

    fn compared(before: &[(Section, &str, &str)], after: &[(Section, &str, &str)]) -> Vec<String> {
        let show = |change: ApiChange| {
            let [before, after] =
                [change.before, change.after].map(|side| side.unwrap_or("none".into()));
            format!("{}: {before} > {after}", change.probe.unwrap_or(change.name))
        };
        changes(&ApiTable::of(before), &ApiTable::of(after)).into_iter().map(show).collect()
    }

    #[test]
    fn an_answer_is_compared_in_the_states_that_both_sides_probed() {
        let before = [(Answers, "cuA_v2(x=null)", "3 1 varies -"), (Answers, "cuOld()", "3 0 0 0")];
        let after = [(Answers, "cuA_v2(x=null)", "3 crash 0 700")];
        assert_eq!(compared(&before, &after), ["cuA_v2(x=null) without a context: 1 > crash"]);
    }

    #[test]
    fn a_function_changes_with_its_parameters_and_not_with_its_symbol() {
        let before = [
            (Functions, "cuCtxCreate", "cuCtxCreate_v2(int)"),
            (Functions, "cuCtxCreate_v4", "cuCtxCreate_v4(void*, int)"),
            (Functions, "cudaGone", "cudaGone()"),
            (Functions, "cudaProperties", "cudaProperties_v2(int)"),
        ];
        let after = [
            (Functions, "cuCtxCreate", "cuCtxCreate_v4(void*, int)"),
            (Functions, "cudaProperties", "cudaProperties(int)"),
        ];
        assert_eq!(
            compared(&before, &after),
            [
                "cuCtxCreate: cuCtxCreate_v2(int) > cuCtxCreate_v4(void*, int)",
                "cudaGone: cudaGone() > none"
            ]
        );
    }

    #[test]
    fn lists_are_compared_name_by_name() {
        let before = [
            (Fields, "prop", "clockRate name"),
            (Fields, "gone", "x y"),
            (Enumerators, "e", "A B"),
            (Macros, "CU", ""),
            (Exports, "libcuda", "cuA"),
            (Exports, "libcudart", "cudaA"),
        ];
        let after = [
            (Fields, "prop", "name"),
            (Enumerators, "f", "A"),
            (Macros, "CU", "B"),
            (Exports, "libcudart", "cudaA cudaB"),
        ];
        assert_eq!(
            compared(&before, &after),
            ["gone: gone > none", "prop.clockRate: prop > none", "cudaB: none > libcudart"]
        );
    }

    #[test]
    fn attributes_are_compared_on_one_model_of_card() {
        let table = |card: &str, value| ApiTable {
            card: Some(card.into()),
            ..ApiTable::of(&[(Attributes, "CLOCK", value)])
        };
        assert_eq!(changes(&table("H100", "1"), &table("H100", "2")).len(), 1);
        assert_eq!(changes(&table("H100", "1"), &table("H200", "2")), []);
    }

    #[test]
    fn a_table_is_read_back_whole_or_refused() {
        let folder = tempfile::tempdir().unwrap();
        let (path, table) =
            (folder.path().join(FILE), ApiTable::of(&[(Answers, "cuInit()", "0 0 0 0")]));
        write(&path, &table).unwrap();
        let whole = std::fs::read_to_string(&path).unwrap();
        assert_eq!(
            parse(&path, format!("\u{feff}{}", whole.replace('\n', "\r\n")).as_bytes()).unwrap(),
            table
        );
        let refusal = |text: String| parse(&path, text.as_bytes()).unwrap_err().message;
        assert!(refusal(whole.replace(LAST_LINE, "")).contains("is truncated"));
        assert!(refusal(whole.replace("format = 1", "format = 2")).contains("format 2"));
    }
}
