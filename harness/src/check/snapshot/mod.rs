//! One snapshot file: an insta header, then TOML.

mod long_output;
mod store;

use std::fs::{self, File, Permissions};
use std::io::{BufReader, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::observation::{Observation, Pair};
use crate::model::tolerance::Tolerance;
use crate::sys::error::{AtPath, Error, Result};
use crate::sys::format::{self, LAST_LINE};
use crate::sys::{files, folders, text};
use long_output::LongOutput;
pub use store::{Baseline, Blessing, Store, Stores, check_named, platforms_in, snapshots_in};

/// The largest snapshot file, not counting its long streams.
const SIZE_LIMIT: u64 = 4 * files::MIB;

#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// Of the case's inputs when it was recorded.
    pub digest: String,
    pub observed: Pair,
    /// The card and the nvcc build.
    pub description: String,
}

#[derive(Serialize, Deserialize)]
struct Body {
    format: u32,
    digest: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tolerance: Option<Tolerance>,
    fault: Observation,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fixed: Option<Observation>,
}

impl Snapshot {
    pub fn read(path: &Path) -> Result<Self> {
        let damaged = |cause: &str| {
            let path = path.display();
            Error::usage(format!("the snapshot {path} {cause}; restore it, or bless it again"))
        };
        let metadata = fs::metadata(path).reading(path)?;
        if !metadata.is_file() {
            return Err(Error::usage(format!("{} is not a file", path.display())));
        }
        let file = BufReader::new(File::open(path).reading(path)?);
        let (bytes, long) = LongOutput::read(file, SIZE_LIMIT).map_err(|cause| damaged(&cause))?;
        let whole =
            text::decode(&bytes).map_err(|cause| damaged(&format!("is damaged: {cause}")))?;
        if whole.lines().any(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>")) {
            return Err(damaged("has a merge conflict"));
        }
        if whole.lines().next().map(str::trim_end) != Some("---") {
            return Err(damaged("has no header"));
        }
        // insta reads only from a path, and only UTF-8 without a byte order mark.
        let is_as_on_disk = bytes == whole.as_bytes() && bytes.len() as u64 == metadata.len();
        let copy = (!is_as_on_disk).then(|| files::scratch_file(&whole)).transpose()?;
        let file = insta::Snapshot::from_file(copy.as_ref().map_or(path, |copy| copy.path()))
            .map_err(|cause| damaged(&format!("has a damaged header ({cause})")))?;
        let body = file.as_text().map(ToString::to_string).unwrap_or_default();
        if body.lines().last() != Some(LAST_LINE) {
            format::check(path, format::of_toml(&body).unwrap_or(format::CURRENT))?;
            return Err(damaged("is truncated"));
        }
        // Padding makes an error's line number count from the top of the file.
        let header_lines = whole.trim_end().lines().count().saturating_sub(body.lines().count());
        let body: Body = format::parse_toml(path, ("\n".repeat(header_lines) + &body).as_bytes())?;
        format::check(path, body.format)?;
        let mut observed = Pair { fault: body.fault, fixed: body.fixed, tolerance: body.tolerance };
        long.put_into(&mut observed);
        Ok(Self {
            digest: body.digest,
            observed,
            description: file.metadata().description().unwrap_or_default().into(),
        })
    }

    /// Whether a later release wrote the file, which must then not be overwritten.
    pub fn is_from_newer_release(path: &Path) -> bool {
        let whole = text::decode_lossy(&files::read_start(path, SIZE_LIMIT));
        let format =
            whole.lines().find(|line| line.starts_with("format =")).and_then(format::of_toml);
        format.is_some_and(|format| format > format::CURRENT)
    }

    /// Written here and not by insta, whose writes are not atomic and obey `INSTA_UPDATE`.
    /// `source` is what `cargo insta review` shows as the snapshot's origin.
    pub fn write(&self, path: &Path, source: &str) -> Result<()> {
        let mut observed = self.observed.clone();
        let long = LongOutput::take_from(&mut observed);
        let Pair { fault, fixed, tolerance } = observed;
        let body =
            Body { format: format::CURRENT, digest: self.digest.clone(), tolerance, fault, fixed };
        let body = toml::to_string_pretty(&body).map_err(Error::machine)?;
        // A JSON string is a YAML string.
        let [source, description] = [source, &self.description].map(serde_json::Value::from);
        let header = format!("---\nsource: {source}\ndescription: {description}\n---\n");
        let start = format!("{header}{body}\n");
        if start.len() as u64 >= SIZE_LIMIT - files::KIB {
            let (path, limit) = (path.display(), SIZE_LIMIT / files::KIB);
            return Err(Error::failure(format!("{path} would be past the limit of {limit} KiB")));
        }
        let path = &folders::resolve(path);
        let write = || -> std::io::Result<()> {
            let folder = path.parent().unwrap_or(path);
            fs::create_dir_all(folder)?;
            let for_all = Permissions::from_mode(0o666);
            let mut file =
                BufWriter::new(tempfile::Builder::new().permissions(for_all).tempfile_in(folder)?);
            file.write_all(start.as_bytes())?;
            long.write(&mut file)?;
            writeln!(file, "{LAST_LINE}")?;
            let file = file.into_inner()?;
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop)?)
        };
        write().writing(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written() -> (tempfile::TempDir, std::path::PathBuf, Snapshot) {
        let stdout =
            ["---", "<<<<<<< HEAD", "# end", "\"é\" \\ \u{1b} "].map(String::from).to_vec();
        let mut whole = crate::sys::process::Spooler::default();
        stdout.iter().for_each(|line| whole.push_line(line));
        let whole_stdout = whole.finish().ok();
        let fault =
            Observation { exit_code: Some(1), stdout, whole_stdout, ..Observation::default() };
        let observed = Pair { fixed: Some(fault.clone()), fault, tolerance: None };
        let snapshot = Snapshot { digest: "d".into(), observed, description: "card: \"x\"".into() };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.snap");
        snapshot.write(&path, "cases/a.toml").unwrap();
        (folder, path, snapshot)
    }

    #[test]
    fn it_reads_back_whole_even_when_saved_by_windows() {
        let (_folder, path, snapshot) = written();
        assert_eq!(Snapshot::read(&path).unwrap(), snapshot);
        let crlf = std::fs::read_to_string(&path).unwrap().replace('\n', "\r\n");
        std::fs::write(&path, format!("\u{feff}{crlf}")).unwrap();
        assert_eq!(Snapshot::read(&path).unwrap(), snapshot);
    }

    #[test]
    fn spaces_at_the_ends_of_lines_change_nothing() {
        let (_folder, path, snapshot) = written();
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace('\n', "  \n"))
            .unwrap();
        assert_eq!(Snapshot::read(&path).unwrap(), snapshot);
    }

    #[test]
    fn every_truncation_is_an_error_that_names_the_file() {
        let (_folder, path, _) = written();
        let whole = std::fs::read(&path).unwrap();
        for length in 0..whole.len() - 1 {
            std::fs::write(&path, &whole[..length]).unwrap();
            assert!(Snapshot::read(&path).unwrap_err().message.contains("a.snap"), "{length}");
        }
    }
}
