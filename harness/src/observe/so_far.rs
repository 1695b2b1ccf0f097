//! Reads a run's folder while the program runs, or after cudafault was killed.

use std::path::{Path, PathBuf};

use super::normalize::Paths;
use super::recorder::reader::ProcessRecord;
use super::recorder::record::Event;
use super::recorder::{self, folder, trace};
use super::{Evidence, dump};
use crate::sys::process::{Ending, Finished};

pub struct SoFar<'a> {
    pub channel: &'a Path,
}

impl SoFar<'_> {
    fn records(&self) -> PathBuf {
        self.channel.join(recorder::FOLDER)
    }

    /// How many processes have called CUDA. They are numbered from 0.
    pub fn count(&self) -> u64 {
        folder::count(&self.records()).unwrap_or(0)
    }

    pub fn process(&self, number: u64) -> ProcessRecord {
        folder::read(&self.records(), number)
    }

    pub fn processes(&self) -> Vec<ProcessRecord> {
        folder::read_all(&self.records())
    }

    /// What was done under a mark, by the process that set it and by those that were started then.
    pub fn under_mark(&self, mark: u64) -> Vec<ProcessRecord> {
        let marked =
            (0..self.count()).filter(|number| folder::mark(&self.records(), *number) == mark);
        marked.map(|number| narrowed_to_mark(self.process(number))).collect()
    }

    /// As if the job had just ended well, and with no complaint about work that is under way.
    pub fn evidence(&self, mut processes: Vec<ProcessRecord>) -> Evidence {
        processes.iter_mut().for_each(|process| process.is_unsettled &= process.has_ended_itself());
        let (stdout, stderr) = Default::default();
        let finished = Finished { ending: Ending::Code(0), stdout, stderr };
        Evidence {
            dumps: dump::whole_ones(self.channel, &processes),
            trace: trace::of(&processes, false, true),
            processes,
            ..Evidence::of(finished, None, Paths::default())
        }
    }
}

fn narrowed_to_mark(mut process: ProcessRecord) -> ProcessRecord {
    if process.marked_at == 0 {
        return process;
    }
    // The stretch is over, so what it made has had its chance to be released.
    (process.has_exited, process.is_unsettled) = (true, false);
    for site in &mut process.sites {
        match site.event {
            Event::Failed(_) if site.latest < process.marked_at => {
                (site.event, site.failure) = (Event::Waited, None)
            }
            Event::Made => {
                let is_its = site.mark == process.mark;
                (site.calls, site.live_bytes) =
                    if is_its { (site.marked_live, site.marked_bytes) } else { (0, 0) };
                (site.released, site.rises) = (0, 0);
            }
            _ => {}
        }
    }
    process
}
