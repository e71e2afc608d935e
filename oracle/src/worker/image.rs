//! Where a loaded library's code lies in memory.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub struct Image {
    pub base: usize,
    pub code_start: usize,
    pub code_end: usize,
}

fn loaded() -> Vec<(PathBuf, Image)> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `all` is the vector below.
        let (info, all) = unsafe { (&*info, &mut *all.cast::<Vec<(PathBuf, Image)>>()) };
        let name = OsStr::from_bytes(unsafe { CStr::from_ptr(info.dlpi_name) }.to_bytes());
        let segments =
            unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let code =
            segments.iter().find(|s| s.p_type == libc::PT_LOAD && s.p_flags & libc::PF_X != 0);
        if let Some(code) = code {
            let base = info.dlpi_addr as usize;
            let code_start = base + code.p_vaddr as usize;
            let code_end = code_start + code.p_memsz as usize;
            all.push((name.into(), Image { base, code_start, code_end }));
        }
        0
    }
    let mut all = Vec::new();
    // SAFETY: `visit` gets the vector that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut all).cast()) };
    all
}

impl Image {
    pub fn of(file: &Path) -> io::Result<Image> {
        let is_file = |path: &Path| path.canonicalize().is_ok_and(|path| path == file);
        let found = loaded().into_iter().find_map(|(path, image)| is_file(&path).then_some(image));
        found.ok_or_else(|| io::Error::other(format!("{} was not loaded", file.display())))
    }

    pub fn contains(&self, address: usize) -> bool {
        (self.code_start..self.code_end).contains(&address)
    }
}
