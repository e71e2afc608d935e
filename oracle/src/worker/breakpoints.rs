//! Coverage of a library that has no hooks for it: a breakpoint on each statement, taken out
//! the first time that it is reached.

use std::io;
use std::sync::OnceLock;

use super::image::Image;
use super::shared::MAX_BREAKPOINTS;
use super::signals::check;

const TRAP: u8 = 0xCC;
const PAGE: usize = 4096;

/// Sorted addresses, each with the byte that it held.
static BREAKPOINTS: OnceLock<Vec<(usize, u8)>> = OnceLock::new();

pub fn set(image: Image, offsets: Vec<u32>) -> io::Result<()> {
    if offsets.is_empty() {
        return Ok(());
    }
    let addresses = offsets.iter().map(|&offset| image.base + offset as usize);
    if offsets.len() > MAX_BREAKPOINTS || !addresses.clone().all(|address| image.contains(address))
    {
        return Err(io::Error::other("the line table does not fit the library"));
    }
    let start = image.code_start / PAGE * PAGE;
    let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    // SAFETY: every address lies in the library's code, which is made writable first.
    unsafe {
        check(libc::mprotect(start as *mut _, image.code_end - start, access))?;
        BREAKPOINTS
            .get_or_init(|| addresses.map(|at| (at, (at as *mut u8).replace(TRAP))).collect());
    }
    Ok(())
}

/// Takes breakpoints out of this process, and so out of the children that it will fork.
pub fn clear(indices: impl Iterator<Item = u32>) {
    for &(address, byte) in indices.filter_map(|index| BREAKPOINTS.get()?.get(index as usize)) {
        // SAFETY: `set` made this byte writable.
        unsafe { (address as *mut u8).write_volatile(byte) };
    }
}

/// Undoes `clear`.
pub fn restore(indices: impl Iterator<Item = u32>) {
    for &(address, _) in indices.filter_map(|index| BREAKPOINTS.get()?.get(index as usize)) {
        // SAFETY: `set` made this byte writable.
        unsafe { (address as *mut u8).write_volatile(TRAP) };
    }
}

/// If the trap was one of ours, undoes it and returns its index.
#[cfg(target_arch = "x86_64")]
pub fn resume(context: &mut libc::ucontext_t) -> Option<u32> {
    let next = &mut context.uc_mcontext.gregs[libc::REG_RIP as usize];
    let index =
        BREAKPOINTS.get()?.binary_search_by_key(&(*next as usize - 1), |(at, _)| *at).ok()?;
    clear([index as u32].into_iter());
    *next -= 1;
    Some(index as u32)
}

#[cfg(not(target_arch = "x86_64"))]
pub fn resume(_: &mut libc::ucontext_t) -> Option<u32> {
    None
}
