//! Tells whether someone else is using a card, from what NVML shows of it.

use super::protocol::Usage;
use crate::model::skip::Busy;
use crate::sys::files::MIB;

/// More than an idle card has in use, and less than any context takes.
const IDLE_MEMORY: u64 = 64 * MIB;

/// The contexts of cudafault's helpers, this run's and others'.
#[derive(Default)]
pub struct Helpers {
    pub count: usize,
    pub memory: u64,
}

impl Helpers {
    /// The driver keeps memory after some programs: 124 MiB on an H100, once one has used managed
    /// memory. A job takes at least a context, and a helper's shows how large that is here.
    fn less_than_a_job(&self) -> u64 {
        let context = self.memory.checked_div(self.count as u64).unwrap_or(0);
        IDLE_MEMORY.max(context / 2)
    }
}

/// Inside a PID namespace NVML lists no process from outside it, so only memory shows those.
pub fn busy(usage: &Usage, own: &Helpers) -> Option<Busy> {
    let foreign_memory = usage.used_memory.map(|used| used.saturating_sub(own.memory));
    if usage.graphics_processes > 0 || usage.drives_display {
        Some(Busy::Graphics)
    } else if usage.compute_processes > own.count {
        Some(Busy::OtherJob)
    } else if let Some(bytes) = foreign_memory {
        (bytes > own.less_than_a_job()).then_some(Busy::UnlistedJob)
    } else {
        let cause =
            "NVML gives no used memory, and in a container it does not list other jobs".into();
        usage.hides_processes.then_some(Busy::Unknown { cause })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_that_no_helper_accounts_for_is_another_jobs() {
        let using = |mebibytes: u64| Usage {
            used_memory: Some(mebibytes * MIB),
            hides_processes: true,
            ..Usage::default()
        };
        let helper = Helpers { count: 1, memory: 500 * MIB };
        assert_eq!(busy(&using(4), &Helpers::default()), None);
        assert_eq!(busy(&using(504), &helper), None);
        assert_eq!(busy(&using(600), &helper), None);
        assert_eq!(busy(&using(100), &Helpers::default()), Some(Busy::UnlistedJob));
        assert_eq!(busy(&using(1000), &helper), Some(Busy::UnlistedJob));
    }

    #[test]
    fn without_used_memory_only_a_whole_list_of_processes_shows_an_idle_card() {
        let listing = |hides_processes| {
            busy(&Usage { hides_processes, ..Usage::default() }, &Helpers::default())
        };
        assert_eq!(listing(false), None);
        assert!(matches!(listing(true), Some(Busy::Unknown { .. })));
    }
}
