//! Fetching libclassad and compiling the shim.
