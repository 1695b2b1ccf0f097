//! Spreads work over threads.

use std::thread::ScopedJoinHandle;

use crossbeam_channel::Receiver;

/// Still gets a tenth of a busy core, so that a build on a loaded machine ends.
const NICENESS: i32 = 10;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Applies `work` to each item, on a thread each.
pub fn side_by_side<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(join).collect()
    })
}

/// Runs `here` on this thread, and `there` on another.
pub fn beside<T, U: Send>(here: impl FnOnce() -> T, there: impl FnOnce() -> U + Send) -> (T, U) {
    std::thread::scope(|scope| {
        let other = scope.spawn(there);
        (here(), join(other))
    })
}

/// Runs `work`, and the processes that it starts, behind everything else that wants a core.
pub fn at_low_priority<U: Send>(work: impl FnOnce() -> U + Send) -> U {
    // On Linux niceness belongs to a thread, and cannot be taken back.
    let nicely = || {
        let _ = rustix::process::nice(NICENESS);
        work()
    };
    std::thread::scope(|scope| join(scope.spawn(nicely)))
}

fn join<U>(thread: ScopedJoinHandle<U>) -> U {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Applies `work` to all that comes through `queue`, on `threads` threads, and in no fixed order.
pub fn drain<T: Send, U: Send>(
    threads: usize,
    queue: &Receiver<T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let shares = side_by_side(&vec![(); threads], |()| queue.iter().map(&work).collect::<Vec<_>>());
    shares.into_iter().flatten().collect()
}

/// A queue that holds these items, and then ends.
pub fn queue_of<T>(items: impl IntoIterator<Item = T>) -> Receiver<T> {
    let (sender, queue) = crossbeam_channel::unbounded();
    items.into_iter().for_each(|item| sender.send(item).expect("we hold the receiver"));
    queue
}

#[cfg(test)]
mod tests {
    #[test]
    fn low_priority_reaches_the_works_processes_and_no_others() {
        let niceness = || {
            let said = std::process::Command::new("nice").output().unwrap().stdout;
            String::from_utf8(said).unwrap().trim().parse::<i32>().unwrap()
        };
        let usual = niceness();
        assert_eq!(super::at_low_priority(niceness), (usual + 10).min(19));
        assert_eq!(niceness(), usual);
    }
}
