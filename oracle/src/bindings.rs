// Generated from shim/shim.h. To update: UPDATE_BINDINGS=1 ./dev test
pub const SHIM_EVALUATE: shim_operation = 0;
pub const SHIM_MATCH: shim_operation = 1;
pub const SHIM_PRINT_NEW: shim_operation = 2;
pub const SHIM_PRINT_LONG: shim_operation = 3;
pub const SHIM_PRINT_JSON: shim_operation = 4;
pub const SHIM_PRINT_XML: shim_operation = 5;
pub const SHIM_FLATTEN: shim_operation = 6;
pub const SHIM_REFERENCES: shim_operation = 7;
pub const SHIM_TREE: shim_operation = 8;
pub const SHIM_MATCH_MANY: shim_operation = 9;
pub const SHIM_NEGOTIATE: shim_operation = 10;
pub const SHIM_EDIT: shim_operation = 11;
pub const SHIM_ACCESSORS: shim_operation = 12;
pub const SHIM_ASSIGN: shim_operation = 13;
pub const SHIM_STREAM: shim_operation = 14;
pub const SHIM_INLINE: shim_operation = 15;
pub const SHIM_COPY: shim_operation = 16;
pub const SHIM_FLATTENED_VALUE: shim_operation = 17;
pub const SHIM_SIGNIFICANT: shim_operation = 18;
pub const SHIM_NEGOTIATE_MANY: shim_operation = 19;
pub const SHIM_BUILT_IN: shim_operation = 20;
pub type shim_operation = ::std::os::raw::c_uint;
pub const SHIM_NEW: shim_form = 0;
pub const SHIM_LONG: shim_form = 1;
pub const SHIM_JSON: shim_form = 2;
pub const SHIM_XML: shim_form = 3;
pub type shim_form = ::std::os::raw::c_uint;
pub const SHIM_PARSING: shim_phase = 0;
pub const SHIM_EVALUATING: shim_phase = 1;
pub const SHIM_FORCING: shim_phase = 2;
pub const SHIM_NESTING: shim_phase = 3;
pub const SHIM_PRINTING: shim_phase = 4;
pub const SHIM_FLATTENING: shim_phase = 5;
pub const SHIM_REFERENCING: shim_phase = 6;
pub const SHIM_MATCHING: shim_phase = 7;
pub const SHIM_TEARDOWN: shim_phase = 8;
pub type shim_phase = ::std::os::raw::c_uint;
pub const SHIM_VALUE: shim_status = 0;
pub const SHIM_REJECTED: shim_status = 1;
pub const SHIM_TOO_LARGE: shim_status = 2;
pub const SHIM_THREW: shim_status = 3;
pub const SHIM_LEAKED: shim_status = 4;
pub type shim_status = ::std::os::raw::c_uint;
pub const SHIM_STOCK: shim_memory = 0;
pub const SHIM_POISONED: shim_memory = 1;
pub const SHIM_ZEROED: shim_memory = 2;
pub const SHIM_TRACKED: shim_memory = 3;
pub const SHIM_RECORDED: shim_memory = 4;
pub type shim_memory = ::std::os::raw::c_uint;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct shim_text {
    pub bytes: *const u8,
    pub length: usize,
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct shim_ad {
    pub form: u32,
    pub text: shim_text,
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct shim_request {
    pub operation: u32,
    pub strict: bool,
    pub cache: bool,
    pub memory: u32,
    pub now: i64,
    pub zone: shim_text,
    pub ad: shim_ad,
    pub partner: shim_ad,
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct shim_trail {
    pub frames: [*mut ::std::os::raw::c_void; 24usize],
    pub count: usize,
}
pub struct Shim {
    __library: ::libloading::Library,
    pub shim_start: unsafe extern "C" fn(
        phase: *mut u32,
    ) -> *const ::std::os::raw::c_char,
    pub shim_ask: unsafe extern "C" fn(
        request: *const shim_request,
        answer: *mut shim_text,
    ) -> u32,
    pub shim_failed_checks: unsafe extern "C" fn() -> shim_text,
    pub shim_kept_memory: unsafe extern "C" fn() -> bool,
    pub shim_leak: unsafe extern "C" fn() -> *const shim_trail,
    pub shim_history: unsafe extern "C" fn(
        address: *const ::std::os::raw::c_void,
        allocated: *mut shim_trail,
        freed: *mut shim_trail,
    ),
    pub shim_was_freed: unsafe extern "C" fn(
        address: *const ::std::os::raw::c_void,
    ) -> bool,
}
impl Shim {
    pub unsafe fn new<P>(path: P) -> Result<Self, ::libloading::Error>
    where
        P: AsRef<::std::ffi::OsStr>,
    {
        let path = path.as_ref();
        let library = ::libloading::Library::new(path)?;
        Self::from_library(library)
    }
    pub unsafe fn from_library<L>(library: L) -> Result<Self, ::libloading::Error>
    where
        L: Into<::libloading::Library>,
    {
        let __library = library.into();
        let shim_start = __library.get(b"shim_start\0").map(|sym| *sym)?;
        let shim_ask = __library.get(b"shim_ask\0").map(|sym| *sym)?;
        let shim_failed_checks = __library.get(b"shim_failed_checks\0").map(|sym| *sym)?;
        let shim_kept_memory = __library.get(b"shim_kept_memory\0").map(|sym| *sym)?;
        let shim_leak = __library.get(b"shim_leak\0").map(|sym| *sym)?;
        let shim_history = __library.get(b"shim_history\0").map(|sym| *sym)?;
        let shim_was_freed = __library.get(b"shim_was_freed\0").map(|sym| *sym)?;
        Ok(Shim {
            __library,
            shim_start,
            shim_ask,
            shim_failed_checks,
            shim_kept_memory,
            shim_leak,
            shim_history,
            shim_was_freed,
        })
    }
    pub unsafe fn shim_start(&self, phase: *mut u32) -> *const ::std::os::raw::c_char {
        (self.shim_start)(phase)
    }
    pub unsafe fn shim_ask(
        &self,
        request: *const shim_request,
        answer: *mut shim_text,
    ) -> u32 {
        (self.shim_ask)(request, answer)
    }
    pub unsafe fn shim_failed_checks(&self) -> shim_text {
        (self.shim_failed_checks)()
    }
    pub unsafe fn shim_kept_memory(&self) -> bool {
        (self.shim_kept_memory)()
    }
    pub unsafe fn shim_leak(&self) -> *const shim_trail {
        (self.shim_leak)()
    }
    pub unsafe fn shim_history(
        &self,
        address: *const ::std::os::raw::c_void,
        allocated: *mut shim_trail,
        freed: *mut shim_trail,
    ) {
        (self.shim_history)(address, allocated, freed)
    }
    pub unsafe fn shim_was_freed(&self, address: *const ::std::os::raw::c_void) -> bool {
        (self.shim_was_freed)(address)
    }
}
