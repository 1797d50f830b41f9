//! An output file that appears whole or not at all.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use super::Watch;
use crate::error::{Error, Result};

/// As many symbolic links as Linux follows.
const MOST_LINKS: usize = 40;

pub enum Output {
    /// A device, a pipe or an open descriptor, which can only be written in order.
    Stream(File),
    File(Replacement),
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Self> {
        // A rename would replace a read-only file, so ask for the right to write it first.
        let old = match OpenOptions::new().append(true).open(path) {
            Ok(file) => Some((file.metadata()?, file)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let target = follow_links(path);
        let permissions = match old {
            Some((about, file)) if !about.is_file() || target.is_none() => {
                return Ok(Self::Stream(file));
            }
            old => old.map(|(about, _)| about.permissions()),
        };
        Replacement::beside(target.ok_or(ErrorKind::NotFound)?, permissions).map(Self::File)
    }
}

/// The file that `path` names, even if it does not exist yet. `None` for an alias of an open
/// descriptor, such as `/dev/stdout`: its holder would not see a file renamed into place.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let real = folder_of(&path).canonicalize().unwrap_or_default();
        if real.ends_with("fd") && (real.starts_with("/proc") || real == Path::new("/dev/fd")) {
            return None;
        }
        let Ok(next) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(next);
    }
    Some(path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A new file beside its target. Dropping it leaves the folder as it was.
pub struct Replacement {
    pub file: File,
    /// `None` while the file has no name, in which case not even `kill -9` can leave it behind.
    name: Option<TempPath>,
    target: PathBuf,
}

impl Replacement {
    fn beside(target: PathBuf, permissions: Option<Permissions>) -> io::Result<Self> {
        let folder = folder_of(&target);
        let (file, name) = if let Some(file) = nameless::create(folder) {
            (file, None)
        } else {
            let (file, name) = names().make_in(folder, |name| File::create_new(name))?.into_parts();
            (file, Some(name))
        };
        if let Some(permissions) = permissions {
            // File systems without permissions refuse this, and have none to lose.
            let _ = file.set_permissions(permissions);
        }
        Ok(Self { file, name, target })
    }

    /// Claims the space at once: a full disk shows before the work, and writes are faster.
    pub fn reserve(&self, len: u64) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            use rustix::io::Errno;
            // A refused request may hold all the free space until the file is closed.
            let room = rustix::fs::fstatvfs(&self.file)?;
            if room.f_blocks > 0 && len / room.f_frsize.max(1) > room.f_bfree {
                return Err(Errno::NOSPC.into());
            }
            if let Err(cause @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) =
                fallocate(&self.file, FallocateFlags::empty(), 0, len)
            {
                return Err(cause.into());
            }
        }
        self.file.set_len(len)
    }

    pub fn commit(self) -> io::Result<()> {
        let link = |name: &Path| nameless::link(&self.file, name);
        let name = match self.name {
            Some(name) => name,
            None if link(&self.target).is_ok() => return Ok(()),
            None => names().make_in(folder_of(&self.target), link)?.into_temp_path(),
        };
        drop(self.file);
        name.persist(&self.target).map_err(|failure| failure.error)
    }
}

fn names() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".padfold-").suffix(".tmp");
    builder
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::{File, Path, io};

    fn alias(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        Path::new(&alias(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{ErrorKind, File, Path, io};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

/// Writes `bytes` at `offset`. Several threads may do so at once.
#[cfg(unix)]
pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

/// Writes `bytes` at `offset`. Several threads may do so at once.
#[cfg(windows)]
pub fn write_at(file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = std::os::windows::fs::FileExt::seek_write(file, bytes, offset)?;
        if count == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
        (bytes, offset) = (&bytes[count..], offset + count as u64);
    }
    Ok(())
}

/// Like `Write::write_all`, but Ctrl-C ends a wait on a pipe that nobody reads.
pub fn write_all(out: &mut dyn Write, name: &Path, mut bytes: &[u8], watch: &Watch) -> Result<()> {
    while !bytes.is_empty() {
        // A signal cuts a write short, but one that came before it would go unseen while it waits.
        watch.poll()?;
        let count = match out.write(&bytes[..bytes.len().min(1 << 20)]) {
            Ok(0) => return Err(Error::io("write", name, &ErrorKind::WriteZero.into())),
            Ok(count) => count,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => 0,
            Err(cause) => return Err(Error::io("write", name, &cause)),
        };
        bytes = &bytes[count..];
        watch.advance(count);
    }
    Ok(())
}
