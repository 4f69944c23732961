//! Times whole processes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs};

/// A command is repeated until it has had this long, or has run `MOST_RUNS` times.
const PATIENCE: Duration = Duration::from_secs(4);
const MOST_RUNS: usize = 41;
const TURNS: usize = 81;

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

/// Runs a command once to warm the page cache, check its answer and take its memory.
fn first_run(folder: &Path, words: &[&str], expected: &[(&str, usize)]) -> (Duration, f64) {
    let started = Instant::now();
    let output = command(folder, &[&["/usr/bin/time", "--format=%M"], words].concat()).output().unwrap();
    let time = started.elapsed();
    let (answer, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    for (text, count) in expected {
        assert!(
            answer.matches(text).count() >= *count,
            "{words:?} did not print `{text}` {count} times:\n{answer:.3000}\n{errors:.1000}"
        );
    }
    let kilobytes: f64 = errors.lines().last().unwrap().parse().unwrap();
    (time, kilobytes * 1024.0 / 1e6)
}

fn time(folder: &Path, words: &[&str]) -> Duration {
    let started = Instant::now();
    command(folder, words).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    started.elapsed()
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64()
}

/// `expected` lists texts with how often each must occur at least.
pub fn measure(folder: &Path, words: &[&str], expected: &[(&str, usize)]) -> Cost {
    let (first, megabytes) = first_run(folder, words, expected);
    // Warming the cache matters little to a run of minutes.
    let mut times = Vec::from_iter((first > PATIENCE * 10).then_some(first));
    while times.iter().sum::<Duration>() < PATIENCE && times.len() < MOST_RUNS {
        times.push(time(folder, words));
    }
    Cost { seconds: median(times), megabytes }
}

/// For commands that differ by less than the machine's speed drifts. The first one's time is the second's, scaled by
/// the median of their ratios in each turn.
pub fn measure_in_turns(folder: &Path, commands: [&[&str]; 2], expected: &[(&str, usize)]) -> [Cost; 2] {
    let memory = commands.map(|words| first_run(folder, words, expected).1);
    let turns: Vec<_> = (0..TURNS).map(|_| commands.map(|words| time(folder, words))).collect();
    let second = median(turns.iter().map(|turn| turn[1]).collect());
    let first = median(turns.iter().map(|[first, other]| first.mul_f64(second / other.as_secs_f64())).collect());
    [Cost { seconds: first, megabytes: memory[0] }, Cost { seconds: second, megabytes: memory[1] }]
}

/// The most bytes of disk that the command's nameless files take at one time.
pub fn temporary_space(folder: &Path, words: &[&str]) -> u64 {
    let mut child = command(folder, words).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut most = 0;
    while child.try_wait().unwrap().is_none() {
        let open = fs::read_dir(format!("/proc/{}/fd", child.id())).into_iter().flatten().flatten();
        let nameless = open.filter_map(|file| fs::metadata(file.path()).ok()).filter(|file| file.nlink() == 0);
        most = most.max(nameless.map(|file| file.blocks() * 512).sum());
    }
    most
}
