//! An input file: mapped for the parser, and read by offset for the kernels.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::hex_scan::HexScan;
use super::lines::Lines;
use super::mapping::Mapping;
use super::threads::{elsewhere, threads};
use crate::error::{Error, Kind, Location, Result};

/// A smaller file is read whole, which is as fast and holds no descriptor.
const SMALLEST_MAPPED: u64 = 1 << 16;
/// A smaller file is scanned in less time than a thread is worth.
const SMALLEST_READ_AHEAD: u64 = 4 << 20;

/// The file that [`Source::read_ahead`] opened, until [`Source::open`] asks for it.
static OPENED: Mutex<Option<(PathBuf, Arc<Source>)>> = Mutex::new(None);

pub struct Source {
    name: String,
    /// Absolute. `None` for a stream, a temporary file, or bytes from memory.
    path: Option<PathBuf>,
    content: Content,
    lines: Mutex<Lines>,
    pub(super) scan: HexScan,
}

enum Content {
    Owned(Vec<u8>),
    Mapped(File, Mapping),
    /// A file of this size that is only read by offset, and so takes no address space.
    Unmapped(File, usize),
}

impl Content {
    fn of(name: &str, file: File) -> Result<Self> {
        let large = file.metadata().ok().filter(|a| a.is_file() && a.len() >= SMALLEST_MAPPED);
        match large.and_then(|about| usize::try_from(about.len()).ok()) {
            Some(size) => Ok(Self::Unmapped(file, size)),
            None => Self::read(name, file),
        }
    }

    /// Unlike `read_to_end`, this stops at a signal, so Ctrl-C ends a wait on a terminal.
    fn read(name: &str, mut stream: impl Read) -> Result<Self> {
        let (mut bytes, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
        let failed = |cause: &io::Error| Error::io("read", Path::new(name), cause);
        loop {
            match stream.read(&mut buffer) {
                Ok(0) => return Ok(Self::Owned(bytes)),
                Ok(count) => {
                    bytes.try_reserve(count).map_err(|cause| failed(&cause.into()))?;
                    bytes.extend_from_slice(&buffer[..count]);
                }
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {
                    return Err(Error::new(Kind::Interrupted, "interrupted"));
                }
                Err(cause) => return Err(failed(&cause)),
            }
        }
    }
}

impl Source {
    /// Starts to scan a large file on a thread of its own, for an `open` that is soon to come.
    /// That call reports any fault. The thread outlives this call, so the process must not fork.
    pub fn read_ahead(path: &Path) {
        let is_large =
            |about: std::fs::Metadata| about.is_file() && about.len() >= SMALLEST_READ_AHEAD;
        if path.metadata().is_ok_and(is_large)
            && threads() > 1
            && let Some(mut source) = Self::open(path).ok().and_then(Arc::into_inner)
        {
            source.scan = HexScan::recording(source.bytes().len());
            let source = Arc::new(source);
            *OPENED.lock().unwrap_or_else(PoisonError::into_inner) =
                Some((path.into(), source.clone()));
            let _ = std::thread::Builder::new().spawn(elsewhere(move || source.scan_ahead()));
            std::thread::yield_now();
        }
    }

    /// Opens a text for the parser, which needs all its [`bytes`](Self::bytes) at once.
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let take = |mut opened: MutexGuard<'_, Option<(PathBuf, _)>>| {
            opened.take_if(|(own, _)| own == path)
        };
        if let Some((_, source)) = OPENED.try_lock().ok().and_then(take) {
            return Ok(source);
        }
        Self::open_ranges(path)?.for_scanning()
    }

    /// Opens a file for [`read_at`](Self::read_at) only.
    pub fn open_ranges(path: &Path) -> Result<Arc<Self>> {
        let file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
        let name = path.to_string_lossy();
        Ok(Self::new(&name, std::path::absolute(path).ok(), Content::of(&name, file)?))
    }

    /// A file without a path, for [`read_at`](Self::read_at) only.
    pub fn from_file(name: &str, file: File) -> Result<Arc<Self>> {
        Ok(Self::new(name, None, Content::of(name, file)?))
    }

    /// The text in `file`, which was made from this source, under this source's name.
    pub fn converted(&self, file: File) -> Result<Arc<Self>> {
        Self::new(&self.name, self.path.clone(), Content::of(&self.name, file)?).for_scanning()
    }

    /// The same source, with all its [`bytes`](Self::bytes) at hand.
    pub fn for_scanning(self: Arc<Self>) -> Result<Arc<Self>> {
        let Content::Unmapped(file, size) = &self.content else { return Ok(self) };
        let failed = |cause| Error::io("read", Path::new(&self.name), &cause);
        let file = file.try_clone().map_err(failed)?;
        let content = match Mapping::new(&file, 0..*size) {
            Ok(map) => Content::Mapped(file, map),
            // A copy would need as much address space as the mapping did.
            Err(cause) if cause.kind() == ErrorKind::OutOfMemory => return Err(failed(cause)),
            // Some file systems cannot map files.
            Err(_) => Content::read(&self.name, file)?,
        };
        Ok(Self::new(&self.name, self.path.clone(), content))
    }

    pub fn stdin() -> Result<Arc<Self>> {
        Ok(Self::new("<stdin>", None, Content::read("<stdin>", io::stdin().lock())?))
    }

    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Arc<Self> {
        Self::new(name, None, Content::Owned(bytes))
    }

    fn new(name: &str, path: Option<PathBuf>, content: Content) -> Arc<Self> {
        let (lines, scan) = Default::default();
        Arc::new(Self { name: name.to_owned(), path, content, lines, scan })
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn size(&self) -> usize {
        match &self.content {
            Content::Unmapped(_, size) => *size,
            _ => self.bytes().len(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The source must be one that is ready [for scanning](Self::for_scanning), and is to be
    /// [checked](Self::check_intact) afterwards.
    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Owned(bytes) => bytes,
            Content::Mapped(_, map) => map,
            Content::Unmapped(..) => unreachable!("{} is only read by offset", self.name),
        }
    }

    /// Whether reading [`bytes`](Self::bytes) makes more of the file resident.
    pub fn is_mapped(&self) -> bool {
        matches!(self.content, Content::Mapped(..))
    }

    /// Fills `out` from `offset` on, without making any of the file resident.
    pub fn read_at(&self, offset: usize, out: &mut [u8]) -> Result<()> {
        if offset.checked_add(out.len()).is_none_or(|end| end > self.size()) {
            return Err(Error::argument(format!("the range is past the end of {}", self.name)));
        }
        let Some(file) = self.file() else {
            out.copy_from_slice(&self.bytes()[offset..][..out.len()]);
            return Ok(());
        };
        read_exact_at(file, out, offset as u64).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => self.cut_short(),
            _ => Error::io("read", Path::new(&self.name), &cause),
        })
    }

    /// Fails if [`bytes`](Self::bytes) may have shown zeros in place of a lost part of the file.
    /// It must pass before anything that was made from those bytes is used.
    pub fn check_intact(&self) -> Result<()> {
        match &self.content {
            Content::Mapped(file, map) if !map.is_intact(file) => Err(self.cut_short()),
            _ => Ok(()),
        }
    }

    fn cut_short(&self) -> Error {
        let cause = io::Error::other("the file was cut short while it was in use");
        Error::io("read", Path::new(&self.name), &cause)
    }

    pub(super) fn file(&self) -> Option<&File> {
        match &self.content {
            Content::Mapped(file, _) | Content::Unmapped(file, _) => Some(file),
            Content::Owned(_) => None,
        }
    }

    pub fn locate(&self, offset: usize) -> Location {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner).locate(self, offset)
    }

    /// Stops counting `range` as resident. Its bytes stay readable.
    pub fn release(&self, range: Range<usize>) {
        if let Content::Mapped(_, map) = &self.content {
            map.release(range);
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Source({:?})", self.name)
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, out: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, mut out: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !out.is_empty() {
        let count = std::os::windows::fs::FileExt::seek_read(file, out, offset)?;
        if count == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        (out, offset) = (&mut out[count..], offset + count as u64);
    }
    Ok(())
}

#[derive(Debug, Clone)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    pub fn bytes(&self) -> &[u8] {
        &self.source.bytes()[self.range.clone()]
    }
}
