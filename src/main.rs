fn main() -> std::process::ExitCode {
    classad_diff::main()
}
