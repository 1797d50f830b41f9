//! Ends a command soon after Ctrl-C or a like signal, even inside native code that never looks for signals.
//!
//! Python turns the signal into an exception only when it next runs. A thread that needs no GIL
//! learns of the signal at once, gives the exception a moment to unwind, and then ends the process.

use std::io::Read;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, thread};

use pyo3::prelude::*;

/// How long the exception has to end the process in good order.
const GRACE: Duration = Duration::from_millis(500);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// What an abort removes, last first. `None` while no abort may happen.
static LEFTOVERS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

fn leftovers() -> MutexGuard<'static, Option<Vec<PathBuf>>> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether Ctrl-C came, even if its exception was swallowed, as one inside `__del__` is.
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

/// From now on, each of `numbers` that Python handles ends the process within a second, with the
/// status that a shell gives to death by that signal. It does nothing on Windows.
#[pyfunction]
pub fn abort_on_interrupt(py: Python<'_>, numbers: Vec<u8>) -> PyResult<()> {
    #[cfg(unix)]
    {
        use std::os::fd::IntoRawFd;

        let (signals, wakeup) = std::os::unix::net::UnixStream::pair()?;
        wakeup.set_nonblocking(true)?;
        // The public `signal` module takes a millisecond to build its enums.
        py.import("_signal")?.call_method1("set_wakeup_fd", (wakeup.into_raw_fd(),))?;
        *leftovers() = Some(Vec::new());
        // If the system refuses a thread, Ctrl-C still works as in any Python program.
        let _ = thread::Builder::new().spawn(move || abort_after_interrupt(signals, &numbers));
    }
    Ok(())
}

/// Python writes the number of each signal that it receives to `signals`.
fn abort_after_interrupt(mut signals: impl Read, numbers: &[u8]) {
    let mut number = [0];
    while !numbers.contains(&number[0]) {
        if signals.read_exact(&mut number).is_err() {
            return;
        }
    }
    INTERRUPTED.store(true, Relaxed);
    thread::sleep(GRACE);
    // The lock is held to the end, so the other threads wait here before they make or move a file.
    let leftovers = leftovers();
    let Some(paths) = &*leftovers else { return };
    for path in paths.iter().rev() {
        let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
    }
    #[expect(unsafe_code)]
    // SAFETY: `_exit` has no conditions. `exit` would run destructors under the busy threads.
    unsafe {
        libc::_exit(128 + i32::from(number[0]))
    }
}

/// Names a file or an empty folder that an abort must not leave behind.
#[pyfunction]
pub fn remove_on_abort(path: PathBuf) {
    if let Some(paths) = &mut *leftovers() {
        paths.push(path);
    }
}

/// Lets the process finish by itself, for work that must not stop halfway.
#[pyfunction]
pub fn cancel_abort() {
    *leftovers() = None;
}
