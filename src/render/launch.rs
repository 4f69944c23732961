//! The lines about a recorded launch, and the tensors that it passed.

use super::words::{frame_place, whereabouts};
use crate::report::{Certainty, Crash, Launch, RecordedCall, tensor_type};

const LISTED_LAUNCHES: usize = 3;
const LISTED_TENSORS: usize = 6;

/// `graph at jobs.py:47`
pub fn place(call: &RecordedCall) -> String {
    match call.own_frame() {
        Some(frame) if call.compiled_from.is_some() => {
            let callers = call.frames.iter().skip(call.frame.unwrap_or(0) + 1);
            let called =
                callers.filter(|frame| frame.own).map(|caller| format!(", called{}", whereabouts(caller))).next();
            let extent = if call.line == call.compiled_from { " or later" } else { "" };
            format!("{}{extent} (fused by torch.compile){}", frame_place(frame), called.unwrap_or_default())
        }
        Some(frame) => frame_place(frame),
        None if call.frames.is_empty() => format!("thread {}, whose stack the record no longer has", call.thread),
        None => format!("thread {}, in no code of the program's own", call.thread),
    }
}

fn origin(launch: &Launch) -> String {
    let function = |call: &RecordedCall| (call.function.clone(), call.file.clone());
    let captured = launch.captured.as_ref().map(|captured| match captured.own_frame() {
        Some(frame) if function(captured) == function(&launch.call) => {
            format!(", in a graph captured{}", whereabouts(frame))
        }
        _ => format!(", in a graph captured by {}", place(captured)),
    });
    let pass = if launch.for_backward { "the backward pass of " } else { "" };
    format!("{pass}{}{}", place(&launch.call), captured.unwrap_or_default())
}

/// `launched by graph at jobs.py:47, in a graph captured at jobs.py:44`
pub fn line(launch: &Launch) -> String {
    format!("launched {}", whence(launch))
}

/// `by graph at jobs.py:47`
pub fn whence(launch: &Launch) -> String {
    let all = [launch].into_iter().chain(&launch.others);
    let origins = Vec::from_iter(all.take(LISTED_LAUNCHES).map(origin)).join("; or by ");
    match launch.others.len() + 1 {
        count if launch.unmatched && launch.certainty == Certainty::Unknown => {
            let more = if count > LISTED_LAUNCHES { "; or earlier" } else { "" };
            format!("since the last wait for the GPU, latest first: by {origins}{more}")
        }
        1 if launch.certainty == Certainty::Proven => format!("by {origins}"),
        1 => format!("by {origins} (inferred)"),
        count => format!("from one of {count} lines that pass the same arguments: by {origins}"),
    }
}

pub fn heading(launch: &Launch) -> String {
    let verb = match launch.other_stacks {
        _ if launch.unmatched => "The latest launch that fits,".to_owned(),
        _ if !launch.others.is_empty() => "The oldest of those launches,".to_owned(),
        0 => "Launched".to_owned(),
        count => format!("The oldest of {} stacks that fit and reach that line,", count + 1),
    };
    let note = if launch.for_backward { " (the Python frames are those of the thread that waits for it)" } else { "" };
    format!("{verb} from thread {}{note}", launch.call.thread)
}

pub fn tensors(crash: &Crash) -> Option<String> {
    let tensors = &crash.gpu.as_ref()?.tensors;
    let each = tensors.iter().take(LISTED_TENSORS);
    let each = each.map(|it| format!("{} at {} ({})", it.name, it.parameter, tensor_type(&it.shape, &it.element)));
    let more = if tensors.len() > LISTED_TENSORS { ", …" } else { "" };
    (!tensors.is_empty()).then(|| format!("tensors, by their addresses now: {}{more}", Vec::from_iter(each).join(", ")))
}
