//! libclassad in this very process. A crash in it is a crash of the caller.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use libloading::os::unix;

use crate::request::text;
use crate::{Error, bindings as c};

pub(crate) struct Library {
    pub(crate) shim: std::mem::ManuallyDrop<c::Shim>,
    /// The library has global state and no locks.
    one_thread: PhantomData<*const ()>,
}

impl Library {
    pub(crate) fn load(shim: &Path) -> Result<Library, Error> {
        static LOADED: AtomicBool = AtomicBool::new(false);
        if LOADED.swap(true, Ordering::SeqCst) {
            return Err(Error::Worker("a process can hold only one libclassad".into()));
        }
        let failed = |error: libloading::Error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            Error::Worker(format!("{error}: {}", cause.unwrap_or_default()))
        };
        // Deep binding makes libclassad use the shim's clock and allocator. A sanitizer's runtime
        // refuses that, so there the shim is preloaded after it.
        let is_preloaded = std::env::var_os("LD_PRELOAD").is_some_and(|all| {
            all.as_encoded_bytes()
                .ends_with(shim.file_name().unwrap_or_default().as_encoded_bytes())
        });
        let flags = libc::RTLD_NOW | if is_preloaded { 0 } else { libc::RTLD_DEEPBIND };
        // SAFETY: the file is our own shim, whose functions have the types in `shim.h`. It is
        // never unloaded.
        unsafe {
            let opened = unix::Library::open(Some(shim), flags).map_err(failed)?;
            let shim = c::Shim::from_library(opened).map_err(failed)?;
            Ok(Library { shim: std::mem::ManuallyDrop::new(shim), one_thread: PhantomData })
        }
    }

    /// Configures the library as a daemon does. Returns its version, and then its functions.
    pub(crate) fn start(&mut self, phase: &'static AtomicU32) -> &[u8] {
        // SAFETY: `phase` lives for ever, and so does the text that comes back.
        unsafe { CStr::from_ptr(self.shim.shim_start(phase.as_ptr())).to_bytes() }
    }

    /// Returns the status, the answer, and the self-checks that failed, a line each.
    ///
    /// # Safety
    ///
    /// The request's texts must be readable. libclassad writes to freed memory on some ads, so the
    /// process must be one that holds nothing else, as a worker's child is.
    pub(crate) unsafe fn ask_raw(&mut self, request: &c::shim_request) -> (u32, &[u8], &[u8]) {
        let mut answer = text(b"");
        // SAFETY: both texts stay valid until the next call, which needs `&mut self`.
        unsafe {
            let status = self.shim.shim_ask(request, &raw mut answer);
            let [answer, failed_checks] = [answer, self.shim.shim_failed_checks()]
                .map(|text| std::slice::from_raw_parts(text.bytes, text.length));
            (status, answer, failed_checks)
        }
    }
}
