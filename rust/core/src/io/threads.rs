//! Shares jobs between scoped threads. None outlives its call, so `fork` is safe.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::Watch;
use crate::error::Result;

/// 0 until the default is first needed.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// Memory bandwidth runs out long before this, and each thread holds buffers of its own.
const MOST_THREADS: usize = 16;

/// 0 restores the default: `PADFOLD_THREADS`, or else the available cores.
pub fn set_threads(count: usize) {
    THREADS.store(count, Relaxed);
}

pub fn threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        let asked = std::env::var("PADFOLD_THREADS").ok().and_then(|text| text.parse().ok());
        let count = asked.or_else(|| thread::available_parallelism().ok());
        THREADS.store(count.map_or(1, NonZero::get), Relaxed);
    }
    THREADS.load(Relaxed).max(1)
}

/// Runs `work` on each job until one fails. Each thread has an `S` for its buffers. The calling
/// thread works too, and polls `watch` between jobs.
pub fn in_parallel<J, S: Default>(
    jobs: impl Iterator<Item = J> + Send,
    watch: &Watch,
    work: impl Fn(&mut S, J) -> Result<()> + Sync,
) -> Result<()> {
    on_threads(threads().min(MOST_THREADS), jobs, watch, work)
}

/// As [`in_parallel`], on at most `count` threads.
pub fn on_threads<J, S: Default>(
    count: usize,
    jobs: impl Iterator<Item = J> + Send,
    watch: &Watch,
    work: impl Fn(&mut S, J) -> Result<()> + Sync,
) -> Result<()> {
    let count = count.min(jobs.size_hint().1.unwrap_or(usize::MAX));
    let queue = Mutex::new(Ok(jobs));
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || lock().as_mut().ok().and_then(Iterator::next);
    let drain = |watch: &Watch| {
        let mut state = S::default();
        while let Some(job) = next() {
            if let Err(error) = work(&mut state, job).and_then(|()| watch.check()) {
                *lock() = Err(error);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..count {
            // If the system refuses a thread, the others do its share.
            let _ =
                thread::Builder::new().spawn_scoped(scope, elsewhere(|| drain(&Watch::default())));
            thread::yield_now();
        }
        drain(watch);
    });
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).map(drop)
}

/// `work` for a new thread, which first leaves the core of the thread that calls this. Linux may
/// start a thread on its parent's core and take 10 ms to move it to an idle one. The parent should
/// yield once, so that the new thread gets to run.
#[cfg(target_os = "linux")]
pub(super) fn elsewhere(work: impl FnOnce() + Send) -> impl FnOnce() + Send {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    let parent = sched_getcpu();
    move || {
        if sched_getcpu() == parent
            && parent < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(parent);
            let _ =
                sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
        work();
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn elsewhere(work: impl FnOnce() + Send) -> impl FnOnce() + Send {
    work
}
