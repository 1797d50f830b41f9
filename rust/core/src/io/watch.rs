//! Progress reports and interruption of long work.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use crate::error::Result;

const MILLISECONDS_BETWEEN_POLLS: u64 = 50;

/// Polls a callback with the bytes done and their total. An error from it stops the work.
/// Only the thread that started the work polls; any thread may count bytes.
#[derive(Clone, Default)]
pub struct Watch(Option<Arc<State>>);

struct State {
    callback: Box<dyn Fn(u64, u64) -> Result<()> + Send + Sync>,
    started: Instant,
    next_poll: AtomicU64,
    done: AtomicU64,
    total: AtomicU64,
}

impl Watch {
    pub fn new(callback: impl Fn(u64, u64) -> Result<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(State {
            callback: Box::new(callback),
            started: Instant::now(),
            next_poll: AtomicU64::new(MILLISECONDS_BETWEEN_POLLS),
            done: AtomicU64::new(0),
            total: AtomicU64::new(0),
        })))
    }

    /// Polls if it is time to, and otherwise costs one reading of the clock.
    pub fn check(&self) -> Result<()> {
        let Some(state) = &self.0 else { return Ok(()) };
        let now = u64::try_from(state.started.elapsed().as_millis()).unwrap_or(u64::MAX);
        if now < state.next_poll.load(Relaxed) {
            return Ok(());
        }
        state.next_poll.store(now.saturating_add(MILLISECONDS_BETWEEN_POLLS), Relaxed);
        self.poll()
    }

    pub fn poll(&self) -> Result<()> {
        let Some(state) = &self.0 else { return Ok(()) };
        (state.callback)(state.done.load(Relaxed), state.total.load(Relaxed))
    }

    pub fn set(&self, done: u64, total: u64) {
        if let Some(state) = &self.0 {
            state.done.store(done, Relaxed);
            state.total.store(total, Relaxed);
        }
    }

    pub fn advance(&self, bytes: usize) {
        if let Some(state) = &self.0 {
            state.done.fetch_add(bytes as u64, Relaxed);
        }
    }
}
