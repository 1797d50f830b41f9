//! A read-only mapping of a file, which survives the file being cut short.
//!
//! Touching a page past the end of a file raises `SIGBUS`. If the page is one of a [`Mapping`], a
//! handler puts zeros in its place and notes that. So whoever reads a mapping must ask
//! [`Mapping::is_intact`] afterwards, and discard what was read if it is not.
#![expect(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use memmap2::{Mmap, MmapOptions};

pub const HUGE_PAGE: usize = 2 << 20;
/// Linux maps at least this much of a cached file at each page fault.
const FAULT_AROUND: usize = 64 << 10;

pub struct Mapping {
    map: Mmap,
    /// The offset in the file at which it ends.
    end: usize,
    entry: &'static Entry,
}

impl Mapping {
    pub fn new(file: &File, range: Range<usize>) -> io::Result<Self> {
        #[cfg(unix)]
        bus_errors::catch()?;
        // SAFETY: the mapping is read-only and padfold never writes to an input in place. Another
        // process may cut the file short, which turns bytes to zeros and keeps them readable. That
        // none changes it otherwise during a run is a documented condition of use.
        let map =
            unsafe { MmapOptions::new().offset(range.start as u64).len(range.len()).map(file)? };
        // What is not in the cache is then read in huge pages: few reads, and cheap to map.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { entry: Entry::claim(&map), map, end: range.end })
    }

    /// Whether all that has been read so far came from `file`. The size is asked for too, as the
    /// rest of a file's last page reads as zeros without any signal.
    pub fn is_intact(&self, file: &File) -> bool {
        file.metadata().is_ok_and(|about| about.len() >= self.end as u64)
            && !self.entry.has_lost_pages.load(SeqCst)
    }

    /// Makes `range` resident, in order, and returns the page faults that this took. They count as
    /// none if the disk was read, as reading in order is then worth any number of them.
    pub fn touch(&self, range: Range<usize>) -> isize {
        let before = faults_and_reads();
        // `MADV_POPULATE_READ` takes several times as long.
        for byte in self[range].iter().step_by(FAULT_AROUND) {
            std::hint::black_box(*byte);
        }
        let after = faults_and_reads();
        if after.1 == before.1 { after.0 - before.0 } else { 0 }
    }

    /// Stops counting `range` as resident. Its bytes stay readable.
    pub fn release(&self, range: Range<usize>) {
        #[cfg(unix)]
        if range.start < range.end && range.end <= self.len() {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the range is inside a shared, read-only mapping of a file, so a dropped
            // page comes back with the same bytes and references into it stay valid.
            let _ = unsafe { self.map.unchecked_advise_range(advice, range.start, range.len()) };
        }
        #[cfg(not(unix))]
        let _ = range;
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        self.entry.end.store(0, SeqCst);
        self.entry.is_claimed.store(false, SeqCst);
    }
}

/// This thread's page faults so far, and the blocks that it has had read from a disk.
#[cfg(target_os = "linux")]
fn faults_and_reads() -> (isize, isize) {
    // SAFETY: zeros are a valid `rusage`, and the pointer to it is live.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
        usage
    };
    [usage.ru_minflt, usage.ru_inblock].map(|count| count.try_into().unwrap_or(0)).into()
}

#[cfg(not(target_os = "linux"))]
fn faults_and_reads() -> (isize, isize) {
    (0, 0)
}

/// The addresses of one mapping, in a list that only grows, so that the handler needs no lock.
#[derive(Default)]
struct Entry {
    is_claimed: AtomicBool,
    start: AtomicUsize,
    /// 0 while `start` is not valid.
    end: AtomicUsize,
    has_lost_pages: AtomicBool,
    next: OnceLock<Box<Entry>>,
}

static ENTRIES: OnceLock<Box<Entry>> = OnceLock::new();

impl Entry {
    fn claim(bytes: &[u8]) -> &'static Self {
        let mut entry = ENTRIES.get_or_init(Box::default);
        while entry.is_claimed.swap(true, SeqCst) {
            entry = entry.next.get_or_init(Box::default);
        }
        entry.has_lost_pages.store(false, SeqCst);
        entry.start.store(bytes.as_ptr().addr(), SeqCst);
        entry.end.store(bytes.as_ptr_range().end.addr(), SeqCst);
        entry
    }
}

/// Windows refuses to cut a file that is mapped.
#[cfg(unix)]
mod bus_errors {
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
    use std::{io, mem, ptr};

    use libc::{SIGBUS, sigaction, siginfo_t};

    use super::ENTRIES;

    static PAGE: AtomicUsize = AtomicUsize::new(0);
    /// The action that [`handle`] replaced, or null for the default. It is never freed.
    static REPLACED: AtomicPtr<sigaction> = AtomicPtr::new(ptr::null_mut());

    /// Installs the handler, also over any that `faulthandler` or LLVM has installed since.
    pub fn catch() -> io::Result<()> {
        // SAFETY: zeros are a valid action, both pointers are live, and `handle` has the signature
        // that `SA_SIGINFO` asks for.
        unsafe {
            PAGE.store(usize::try_from(libc::sysconf(libc::_SC_PAGESIZE)).unwrap_or(0), SeqCst);
            let [mut ours, mut old]: [sigaction; 2] = mem::zeroed();
            ours.sa_sigaction = handle as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            if sigaction(SIGBUS, &raw const ours, &raw mut old) != 0 {
                return Err(io::Error::last_os_error());
            }
            if old.sa_sigaction != ours.sa_sigaction {
                REPLACED.store(Box::into_raw(Box::new(old)), SeqCst);
            }
        }
        Ok(())
    }

    /// Notes the loss in the mapping that holds `address`, and says whether there is one.
    fn note_loss(address: usize) -> bool {
        let mut is_ours = false;
        for entry in std::iter::successors(ENTRIES.get(), |entry| entry.next.get()) {
            // Another thread may be giving the entry to a new mapping, which changes its end.
            let end = entry.end.load(SeqCst);
            if (entry.start.load(SeqCst)..end).contains(&address) && entry.end.load(SeqCst) == end {
                entry.has_lost_pages.store(true, SeqCst);
                is_ours = true;
            }
        }
        is_ours
    }

    /// It takes no lock and allocates nothing: there are only atomics and system calls here.
    extern "C" fn handle(_: c_int, info: *mut siginfo_t, _: *mut c_void) {
        // SAFETY: the system passes a valid `info`. The page that is replaced belongs to a live
        // `Mapping`, which unmaps it with the rest. `REPLACED` is null or a leaked box.
        unsafe {
            let is_fault = (libc::BUS_ADRALN..=libc::BUS_OBJERR).contains(&(*info).si_code);
            let (address, size) = ((*info).si_addr(), PAGE.load(SeqCst));
            if is_fault && note_loss(address.addr()) {
                let page = address.map_addr(|at| at & size.wrapping_neg());
                let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
                if libc::mmap(page, size, libc::PROT_READ, flags, -1, 0) == page {
                    return;
                }
            }
            // Any other signal goes to the earlier handler, and ends the process if that passes it
            // back. Swapping the handlers, and not calling one, keeps its flags in force.
            let (earlier, default) = (REPLACED.swap(ptr::null_mut(), SeqCst), mem::zeroed());
            sigaction(SIGBUS, earlier.as_ref().unwrap_or(&default), ptr::null_mut());
            // A fault comes again by itself when its instruction runs again.
            if !is_fault {
                libc::raise(SIGBUS);
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;

    use super::Mapping;

    const LEN: usize = 1 << 20;

    fn mapped() -> (std::fs::File, Mapping) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&vec![7; LEN]).unwrap();
        let mapping = Mapping::new(&file, 0..LEN).unwrap();
        (file, mapping)
    }

    #[test]
    fn a_lost_page_reads_as_zeros_and_is_remembered_when_the_file_grows_again() {
        let [(file, mapping), (other, untouched)] = [mapped(), mapped()];
        assert!(mapping.is_intact(&file));
        file.set_len(10).unwrap();
        assert_eq!(mapping.iter().map(|&byte| usize::from(byte)).sum::<usize>(), 70);
        file.set_len(LEN as u64).unwrap();
        assert!(!mapping.is_intact(&file) && untouched.is_intact(&other));
        drop(mapping);
        assert!(Mapping::new(&file, 0..LEN).unwrap().is_intact(&file));
    }

    #[test]
    fn a_cut_inside_the_last_page_is_seen_without_a_signal() {
        let (file, mapping) = mapped();
        file.set_len(LEN as u64 - 1).unwrap();
        assert_eq!((mapping[LEN - 1], mapping.is_intact(&file)), (0, false));
    }
}
