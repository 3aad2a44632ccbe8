//! The last files of a game that loaded, which `roomd up` shares with its instances.
//!
//! They never read the game's folder, so an edit that is broken or half saved cannot keep one from starting,
//! and only `up` runs the bundler. The files are in memory, behind a descriptor that instances inherit.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use nix::sys::memfd::{MFdFlags, memfd_create};

use super::Files;

pub(crate) struct Snapshot(File);

impl Snapshot {
    pub(crate) fn new(files: &Files) -> io::Result<Self> {
        let snapshot = Self(memfd_create("roomd-game", MFdFlags::empty())?.into());
        snapshot.replace(files)?;
        Ok(snapshot)
    }

    pub(crate) fn replace(&self, files: &Files) -> io::Result<()> {
        let bytes = postcard::to_stdvec(files).map_err(io::Error::other)?;
        self.0.lock()?;
        let written =
            self.0.write_all_at(&bytes, 0).and_then(|()| self.0.set_len(bytes.len() as u64));
        self.0.unlock()?;
        written
    }

    /// What a child process opens.
    pub(crate) fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.0.as_raw_fd())
    }
}

pub(super) fn read(path: &Path) -> io::Result<Files> {
    let mut file = File::open(path)?;
    file.lock_shared()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
