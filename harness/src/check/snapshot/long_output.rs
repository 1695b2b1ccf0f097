//! The long streams of a snapshot. They follow its TOML as comments, one for each line, so that
//! they are reviewed with it and never have to be in memory.

use std::io::{self, BufRead, Write};

use crate::model::observation::Pair;
use crate::sys::process::{Spool, Spooler};

const HEADINGS: [&str; 4] = [
    "# all of fault.stdout",
    "# all of fault.stderr",
    "# all of fixed.stdout",
    "# all of fixed.stderr",
];

/// In the order of the headings.
#[derive(Default)]
pub struct LongOutput([Option<Spool>; 4]);

fn places(pair: &mut Pair) -> impl Iterator<Item = &mut Option<Spool>> {
    let twins = [&mut pair.fault].into_iter().chain(&mut pair.fixed);
    twins.flat_map(|seen| [&mut seen.whole_stdout, &mut seen.whole_stderr])
}

fn heading(line: &[u8]) -> Option<usize> {
    HEADINGS.iter().position(|heading| heading.as_bytes() == line.trim_ascii_end())
}

impl LongOutput {
    pub fn take_from(pair: &mut Pair) -> Self {
        let mut taken = Self::default();
        places(pair).zip(&mut taken.0).for_each(|(place, own)| *own = place.take());
        taken
    }

    pub fn put_into(self, pair: &mut Pair) {
        places(pair).zip(self.0).for_each(|(place, own)| *place = own);
    }

    pub fn write(&self, file: &mut impl Write) -> io::Result<()> {
        for (heading, whole) in HEADINGS.iter().zip(&self.0) {
            let Some(whole) = whole else { continue };
            writeln!(file, "{heading}")?;
            for line in whole.text_lines() {
                file.write_all(b"# ")?;
                serde_json::to_writer(&mut *file, &line)?;
                file.write_all(b"\n")?;
            }
        }
        Ok(())
    }

    /// Parts a file into its long streams and the rest, of which it refuses more than `limit` bytes.
    /// An error completes a sentence that starts with "the snapshot PATH".
    pub fn read(file: impl BufRead, limit: u64) -> Result<(Vec<u8>, Self), String> {
        /// Each byte of a stream may take six to spell.
        const LONGEST_LINE: u64 = 2 << 30;
        let (mut rest, mut spoolers) = (Vec::new(), <[Option<Spooler>; 4]>::default());
        let (mut file, mut line, mut section) = (file.take(0), Vec::new(), None);
        for number in 1.. {
            line.clear();
            file.set_limit(if section.is_some() { LONGEST_LINE } else { limit + 1 });
            file.read_until(b'\n', &mut line)
                .map_err(|error| format!("cannot be read: {error}"))?;
            match (section, line.strip_prefix(b"# ")) {
                _ if line.is_empty() => break,
                (Some(index), Some(quoted @ [b'"', ..])) => {
                    let text: String = serde_json::from_slice(quoted)
                        .map_err(|_| format!("is damaged in line {number}"))?;
                    let spooler: &mut Option<Spooler> = &mut spoolers[index];
                    spooler.get_or_insert_default().push_line(&text);
                }
                _ => {
                    section = heading(&line);
                    rest.extend_from_slice(&line);
                }
            }
            if rest.len() as u64 > limit {
                return Err(format!("is larger than the limit of {} KiB", limit / 1024));
            }
        }
        let mut read = Self::default();
        for (spooler, own) in spoolers.into_iter().zip(&mut read.0) {
            let whole = spooler.map(Spooler::finish).transpose();
            *own = whole.map_err(|error| format!("has an output that {}", error.message))?;
        }
        Ok((rest, read))
    }
}
