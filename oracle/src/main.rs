//! The worker as a program of its own, for fuzz targets, which cannot re-run themselves as one.

fn main() -> std::process::ExitCode {
    classad_oracle::serve_if_asked();
    eprintln!("classad-diff starts this program itself");
    2.into()
}
