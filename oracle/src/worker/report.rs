//! What a sanitizer writes as it ends a child.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, BorrowedFd};

use crate::launch::SANITIZED;

/// The children's standard error. Without a sanitizer it has nothing worth keeping.
pub struct Reports(Option<File>, File);

impl Reports {
    pub fn open() -> io::Result<Reports> {
        let kept = std::env::var_os(SANITIZED).map(|_| tempfile::tempfile()).transpose()?;
        Ok(Reports(kept, File::options().write(true).open("/dev/null")?))
    }

    /// The kind of fault that the latest child was ended for, or nothing.
    pub fn take(&mut self) -> io::Result<String> {
        let (Some(file), mut text) = (&mut self.0, Vec::new()) else { return Ok(String::new()) };
        file.rewind()?;
        file.read_to_end(&mut text)?;
        file.rewind()?;
        file.set_len(0)?;
        Ok(String::from_utf8_lossy(&text).lines().rev().find_map(kind).unwrap_or_default().into())
    }
}

impl AsFd for Reports {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_ref().unwrap_or(&self.1).as_fd()
    }
}

/// From a line such as `SUMMARY: AddressSanitizer: heap-use-after-free (lib.so+0x1f)`. The other
/// sanitizers give the same form, with `report_error_type`.
fn kind(line: &str) -> Option<&str> {
    line.strip_prefix("SUMMARY: ")?.split_once("Sanitizer: ")?.1.split(' ').next()
}
