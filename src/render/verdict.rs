//! What stands under the verdict, in plain text that each format must still escape.

use super::words::{COMMAND_WIDTH, clipped, crash_place, file_and_line, ranges, short_name};
use crate::report::{Certainty, Crash, Excerpt, Gpu, Kind, PythonCall, PythonLink, Report};

/// The lines under the verdict: the place, and for a GPU the launch and who is to blame.
pub fn details(report: &Report) -> Vec<String> {
    let crash = &report.crash;
    let place = crash_place(report).filter(|_| crash.kind != Kind::Snapshot || crash.gpu.is_none());
    let in_gpu_call = crash.gpu.is_none() && crash.thread.is_some() && !crash.host_threads.is_empty();
    let mut lines = Vec::from_iter(match (&crash.signal, place) {
        (_, Some(place)) if in_gpu_call => Some(format!("while the program waited in {place} (inferred)")),
        (Some(signal), Some(place)) => Some(format!("{signal} in {place}")),
        (None, Some(place)) => Some(format!("in {place}")),
        (signal, None) => signal.clone().filter(|_| !report.is_bare_death()),
    });
    if let Some(why) = &crash.why {
        lines.push(format!("why: {}", why.text));
        lines.extend(why.details.iter().map(|detail| format!("     {detail}")));
    }
    let python = python_line(crash);
    lines.extend(python.clone().filter(|_| crash.gpu.is_none()));
    lines.extend(crash.gpu.iter().flat_map(|gpu| gpu_details(crash, gpu)));
    lines.extend(python.filter(|_| crash.gpu.is_some()));
    lines.extend(
        report
            .process
            .iter()
            .filter_map(|process| Some(format!("in the test {}", clipped(process.test.as_ref()?, COMMAND_WIDTH)))),
    );
    if let Some(assert) = crash.assert.as_ref().filter(|assert| !assert.candidates.is_empty()) {
        lines.push("its text is one of:".to_owned());
        lines.extend(assert.candidates.iter().map(|candidate| format!("  {candidate}")));
    }
    if crash.pc_rewound == Some(true) {
        lines.push("The PC was rewound by 4 bytes, onto the s_trap that the trap handler had stepped past.".to_owned());
    }
    lines.extend(crash.notes.iter().cloned());
    lines
}

/// `step at train.py:7`
pub fn python_place(call: &PythonCall) -> String {
    format!("{} at {}", short_name(&call.qualified_name), file_and_line(&call.file, call.line))
}

/// It is `None` where the verdict's own place is that line.
fn python_line(crash: &Crash) -> Option<String> {
    let call = crash.python.as_ref()?;
    let is_said =
        crash.thread.as_ref() == Some(&call.thread) && crash.location.as_ref().is_some_and(|it| it.frame == call.frame);
    let place = Some(python_place(call)).filter(|_| !is_said)?;
    Some(match call.link {
        PythonLink::SameThread => format!("called from {place}"),
        PythonLink::WorksFor => format!("working for {place} (inferred)"),
        PythonLink::HostAfterLaunch => format!("the host has run on since the launch, and had reached {place}"),
        PythonLink::MainThread => format!("the main thread is in {place}"),
    })
}

/// The source that a report quotes, and the number of the line that it is about. After a kernel's fault the host's line is
/// not the one to change.
pub fn quoted(crash: &Crash) -> Option<(&Excerpt, Option<u32>)> {
    let own = crash.source.as_ref().zip(crash.location.as_ref()).map(|(excerpt, place)| (excerpt, place.line));
    let call = crash.python.as_ref();
    let python = call.and_then(|call| Some((call.source.as_ref()?, call.line)));
    match call.map(|call| call.link) {
        Some(PythonLink::HostAfterLaunch) => own.filter(|_| crash.gpu.is_some()),
        _ => own.or(python),
    }
}

fn gpu_details(crash: &Crash, gpu: &Gpu) -> Vec<String> {
    let launch = gpu
        .grid
        .zip(gpu.block_size)
        .map(|(grid, block)| format!(", grid {}, block size {}", extent(grid), extent(block)));
    let kernel =
        gpu.kernel.as_ref().map(|kernel| format!("kernel {}{}", short_name(kernel), launch.unwrap_or_default()));
    let total = gpu.guilty.iter().map(|range| u64::from(range.count)).sum::<u64>();
    let total = if gpu.guilty.len() > 1 { format!("{total} in all, ") } else { String::new() };
    let blame = match gpu.certainty {
        _ if crash.kind == Kind::Snapshot => None,
        _ if gpu.guilty.is_empty() && gpu.suspects.is_empty() => Some("guilty thread: unknown".to_owned()),
        _ if gpu.guilty.is_empty() => Some(format!("guilty thread: unknown, among {}", ranges(&gpu.suspects))),
        Certainty::Proven => Some(format!("guilty: {} ({total}proven)", ranges(&gpu.guilty))),
        _ => Some(format!("guilty: {} ({total}inferred)", ranges(&gpu.guilty))),
    };
    let evidence = gpu.evidence.as_ref().map(|evidence| format!("evidence: {evidence}"));
    [kernel, blame, evidence].into_iter().flatten().collect()
}

/// `256`, or `16×16`
fn extent(size: [u32; 3]) -> String {
    let used = size.iter().rposition(|&length| length != 1).map_or(1, |last| last + 1);
    size[..used].iter().map(u32::to_string).collect::<Vec<_>>().join("×")
}
