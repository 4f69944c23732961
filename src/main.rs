//! The `cudacore` command.

fn main() -> std::process::ExitCode {
    cudacore::run_command_line()
}
