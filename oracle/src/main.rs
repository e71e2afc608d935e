//! The worker alone, for fuzz targets, which cannot be their own.

fn main() -> std::process::ExitCode {
    classad_oracle::serve_if_asked();
    eprintln!("classad-diff starts this program itself");
    2.into()
}
