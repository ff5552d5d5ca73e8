//! Shares many small jobs among threads.

use std::sync::{Mutex, PoisonError};
use std::thread;

/// Threads that take this many neighbours at a time seldom wait for the same folder.
pub const BATCH_FILES: usize = 256;
const MOST_THREADS: usize = 12;

/// For work that keeps a core busy.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS)
}

/// Runs `work` on so many threads at once, of which this is one.
pub fn on_threads<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(&work)).collect();
        let mut results = vec![work()];
        for other in others {
            results.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

/// Each batch stays on one thread, and no more threads start than there are batches.
pub fn try_each<Batch: IntoIterator, E: Send>(
    batches: impl ExactSizeIterator<Item = Batch> + Send,
    threads: usize,
    work: impl Fn(Batch::Item) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let threads = threads.min(batches.len());
    let batches = Mutex::new(batches);
    let next = || batches.lock().unwrap_or_else(PoisonError::into_inner).next();
    on_threads(threads, || std::iter::from_fn(next).flatten().try_for_each(&work)).into_iter().collect()
}
