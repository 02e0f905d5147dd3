fn main() -> std::process::ExitCode {
    manifest_bundle::run_operator()
}
