//! The version that every stored document carries, and parsing that respects it.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::de::DeTable;

use crate::sys::error::{AtPath, Error, Result};
use crate::sys::text;

pub const CURRENT: u32 = 1;
/// Shows that a file is whole, since TOML that is cut at the end of a line is still TOML.
pub const LAST_LINE: &str = "# end";

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

pub fn check(path: &Path, format: u32) -> Result<()> {
    let path = path.display();
    match format {
        CURRENT => Ok(()),
        0 => Err(Error::usage(format!("{path}: there is no format 0; write `format = {CURRENT}`"))),
        _ => Err(Error::usage(format!(
            "{path} has format {format}, but this cudafault reads up to format {CURRENT}; upgrade it"
        ))),
    }
}

fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    text::decode(bytes).map_err(|cause| Error::usage(format!("{}: {cause}", path.display())))
}

/// The `format` of a TOML document, whatever else it holds.
pub fn of_toml(text: &str) -> Option<u32> {
    toml::from_str::<Versioned>(text).ok().map(|versioned| versioned.format)
}

/// Parses TOML. An error gives the line, unless a newer format explains it.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    let text = decode(path, bytes)?;
    toml::from_str(&text).or_else(|error| {
        check(path, of_toml(&text).unwrap_or(CURRENT))?;
        let (line, column) = text::position(&text, error.span().map_or(0, |span| span.start));
        Err(Error::usage(format!("{}:{line}:{column}: {}", path.display(), error.message())))
    })
}

/// The line of a key, given by its dotted path. In an array of tables, the first counts.
pub fn line_of_key(document: &str, path: &str) -> Option<usize> {
    let root = DeTable::parse(document).ok()?;
    let (mut table, mut start) = (Some(root.get_ref()), 0);
    for name in path.split('.') {
        let (key, value) = table?.get_key_value(name)?;
        start = key.span().start;
        table = value.get_ref().get(0).unwrap_or(value).get_ref().as_table();
    }
    Some(text::position(document, start).0)
}

/// Parses JSON. An error gives the line, unless a newer format explains it.
pub fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    let text = decode(path, bytes)?;
    serde_json::from_str(&text).or_else(|error| {
        check(path, serde_json::from_str::<Versioned>(&text).map_or(CURRENT, |read| read.format))?;
        Err(Error::usage(format!("{}: {error}", path.display())))
    })
}

/// As [`parse_json`], without ever holding the file's text.
pub fn stream_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let open = || {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let decoder = decoder.utf8_passthru(true).strip_bom(true);
        File::open(path).reading(path).map(|file| BufReader::new(decoder.build(file)))
    };
    serde_json::from_reader(open()?).or_else(|error| {
        let versioned = serde_json::from_reader::<_, Versioned>(open()?);
        check(path, versioned.map_or(CURRENT, |read| read.format))?;
        Err(Error::usage(format!("{}: {error}", path.display())))
    })
}
