//! Times whole processes.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A command is repeated until it has had this long, or has run `MOST_RUNS` times.
const PATIENCE: Duration = Duration::from_secs(4);
const MOST_RUNS: usize = 41;

#[derive(Clone, Copy)]
pub struct Cost {
    /// The median.
    pub seconds: f64,
    /// The peak resident size, mapped files included.
    pub megabytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = if self.seconds < 1.0 { 3 } else { 1 };
        write!(formatter, "{:.digits$} s, {:.0} MB", self.seconds, self.megabytes)
    }
}

fn command(folder: &Path, words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(folder).env_remove("DEBUGINFOD_URLS").stdin(Stdio::null());
    command
}

/// Runs a command once to warm the page cache, check its answer and take its memory, and then times it.
/// `expected` lists texts with how often each must occur at least.
pub fn measure(folder: &Path, words: &[&str], expected: &[(&str, usize)]) -> Cost {
    let started = Instant::now();
    let output = command(folder, &[&["/usr/bin/time", "--format=%M"], words].concat()).output().unwrap();
    let first_run = started.elapsed();
    let (answer, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    for (text, count) in expected {
        assert!(
            answer.matches(text).count() >= *count,
            "{words:?} did not print `{text}` {count} times:\n{answer:.3000}\n{errors:.1000}"
        );
    }
    let kilobytes: f64 = errors.lines().last().unwrap().parse().unwrap();

    // Warming the cache matters little to a run of minutes.
    let mut times = Vec::from_iter((first_run > PATIENCE * 10).then_some(first_run));
    while times.iter().sum::<Duration>() < PATIENCE && times.len() < MOST_RUNS {
        let started = Instant::now();
        command(folder, words).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        times.push(started.elapsed());
    }
    times.sort();
    Cost { seconds: times[times.len() / 2].as_secs_f64(), megabytes: kilobytes * 1024.0 / 1e6 }
}
