//! libclassad in this very process. A crash in it is a crash of the caller.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use libloading::os::unix;

use crate::request::{Form, Request, text};
use crate::{Error, Installation, bindings as c};

pub struct Library {
    pub(crate) shim: std::mem::ManuallyDrop<c::Shim>,
    /// Its version, and then its functions.
    pub(crate) description: String,
    /// The library has global state and no locks.
    one_thread: PhantomData<*const ()>,
}

/// Ads that libclassad has parsed and still holds.
pub struct ParsedAds<'l> {
    library: &'l Library,
    ads: Vec<*mut c::shim_parsed>,
}

impl Library {
    /// For benchmarks. `LD_LIBRARY_PATH` must name the installation's library directory.
    pub fn open(installation: &Installation) -> Result<Library, Error> {
        static PHASE: AtomicU32 = AtomicU32::new(0);
        Library::load(&installation.shim()?, &PHASE)
    }

    pub(crate) fn load(shim: &Path, phase: &'static AtomicU32) -> Result<Library, Error> {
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
        // never unloaded, and `phase` lives for ever.
        unsafe {
            let opened = unix::Library::open(Some(shim), flags).map_err(failed)?;
            let shim = c::Shim::from_library(opened).map_err(failed)?;
            let description =
                CStr::from_ptr(shim.shim_start(phase.as_ptr())).to_string_lossy().into_owned();
            Ok(Library {
                shim: std::mem::ManuallyDrop::new(shim),
                description,
                one_thread: PhantomData,
            })
        }
    }

    /// The canonical encoding, if the answer is a value.
    pub fn ask(&mut self, request: &Request<'_>) -> Option<&[u8]> {
        // SAFETY: the texts are borrowed from `request`.
        let (status, bytes) = unsafe { self.ask_raw(&request.for_shim()) };
        (status == c::SHIM_VALUE).then_some(bytes)
    }

    /// # Safety
    ///
    /// The request's texts must be readable.
    pub(crate) unsafe fn ask_raw(&mut self, request: &c::shim_request) -> (u32, &[u8]) {
        let mut answer = text(b"");
        // SAFETY: the answer stays valid until the next call, which needs `&mut self`.
        unsafe {
            let status = self.shim.shim_ask(request, &raw mut answer);
            (status, std::slice::from_raw_parts(answer.bytes, answer.length))
        }
    }

    /// `None` if any of them is rejected.
    pub fn parse<'t>(
        &self,
        texts: impl IntoIterator<Item = &'t [u8]>,
        form: Form,
    ) -> Option<ParsedAds<'_>> {
        let mut parsed = ParsedAds { library: self, ads: Vec::new() };
        for bytes in texts {
            // SAFETY: the text is borrowed for the call.
            let ad = unsafe {
                self.shim.shim_parse(&c::shim_ad { form: form as u32, text: text(bytes) })
            };
            parsed.ads.push(Some(ad).filter(|ad| !ad.is_null())?);
        }
        Some(parsed)
    }
}

impl ParsedAds<'_> {
    /// The number of pairs of one of these and one of those that match both ways.
    pub fn count_matches(&mut self, others: &mut ParsedAds<'_>) -> usize {
        let (shim, others) = (&self.library.shim, &others.ads);
        // SAFETY: every pointer came from `shim_parse` and is freed only on drop.
        self.ads
            .iter()
            .map(|&ad| unsafe { shim.shim_count_matches(ad, others.as_ptr(), others.len()) })
            .sum()
    }
}

impl Drop for ParsedAds<'_> {
    fn drop(&mut self) {
        for &ad in &self.ads {
            // SAFETY: each came from `shim_parse` and is freed once.
            unsafe { self.library.shim.shim_free(ad) };
        }
    }
}
