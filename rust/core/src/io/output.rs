//! Writes bytes to files and streams. `padfold.outputs` decides where, and gives files their names.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use super::Watch;
use crate::error::{Error, Result};

/// Claims the space at once: a full disk shows before the work, and writes are faster.
pub fn reserve(file: &File, len: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{FallocateFlags, fallocate};
        use rustix::io::Errno;
        // A refused request may hold all the free space until the file is closed.
        let room = rustix::fs::fstatvfs(file)?;
        if room.f_blocks > 0 && len / room.f_frsize.max(1) > room.f_bfree {
            return Err(Errno::NOSPC.into());
        }
        if let Err(cause @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) =
            fallocate(file, FallocateFlags::empty(), 0, len)
        {
            return Err(cause.into());
        }
    }
    file.set_len(len)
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
