//! HTCondor's libclassad, called in a supervised worker process.
//!
//! Small valid ads crash libclassad or keep it busy for ever. Here that is the answer to one
//! request, and the next request is answered as usual.
//!
//! This crate is a part of `classad-diff`, which pins its exact version. It has no public
//! interface of its own.

#![doc(hidden)]

#[rustfmt::skip]
#[allow(warnings, clippy::all, unsafe_op_in_unsafe_fn)]
mod bindings;
mod binary;
mod client;
mod counters;
mod functions;
mod install;
mod installation;
mod launch;
mod layout;
mod library;
mod liveness;
mod releases;
mod request;
mod shim;
mod symbols;
mod valgrind;
mod wire;
mod worker;

use std::path::PathBuf;

pub use client::Oracle;
pub use counters::count_for_libfuzzer;
pub use functions::FunctionNames;
pub use install::{cache_directory, has_no_headers, installed_releases, python_package};
pub use installation::{Installation, is_reference_named};
pub use launch::QUICK_MALLOC;
pub use releases::{
    KNOWN_RELEASES, REFERENCE, newest_of, others_of_its_series, series_of, working_releases,
};
pub use request::{Answer, Form, Memory, Operation, Phase, Request, Status, Tracing};
pub use symbols::{Line, LineTable};
pub use worker::serve_if_asked;

/// libclassad could not be asked. This is never a finding.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Install(String),
    #[error("cannot compile the shim for {}; it needs a C++20 compiler, and the headers that the library was built from:\n{output}", prefix.display())]
    Compile { prefix: PathBuf, output: String },
    #[error("the libclassad worker failed: {0}")]
    Worker(String),
    #[error("no coverage: {0}")]
    NoCoverage(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
}

impl Error {
    fn at(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Error {
        move |cause| Error::File { path: path.into(), cause }
    }
}
