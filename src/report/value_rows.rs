//! Answers `print` for many threads, with one row for each distinct value.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::{PrintedValue, ThreadRange, ValueRow, printing, python_values};
use crate::error::{Error, Result};
use crate::postmortem::{Analysis, Chosen, View};
use crate::process::{Thread, ThreadId, ThreadSet};
use crate::query::{self, Lookups, Scope};
use crate::stack::{Concern, Stack};

/// What makes two threads' answers one row.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reply {
    value: std::result::Result<(String, Json), String>,
    grid: Option<u64>,
    is_inactive: bool,
}

/// `None` if the view is of one thread.
pub fn print(analysis: &Analysis<'_>, view: &View, expression: &str) -> Option<Result<PrintedValue>> {
    let of_set = |set: &ThreadSet| across(analysis, view, expression, set);
    if let Some(range) = view.thread.as_ref().filter(|text| ThreadSet::is_written(text)) {
        return Some(range.parse().and_then(|set| of_set(&set)));
    }
    let is_on_gpu = || Ok(analysis.choose(&View { frame: None, ..view.clone() })?.stack.thread.id().is_gpu());
    view.all_threads.then(|| match is_on_gpu()? {
        true => {
            of_set(&ThreadSet::EveryGpuThread).or_else(|error| of_set(&ThreadSet::EVERY_HOST_THREAD).map_err(|_| error))
        }
        false => of_set(&ThreadSet::EVERY_HOST_THREAD),
    })
}

fn across<'p>(analysis: &Analysis<'p>, view: &View, expression: &str, set: &ThreadSet) -> Result<PrintedValue> {
    let (threads, lookups) = (analysis.threads_in(set), Lookups::default());
    if threads.is_empty() {
        let problem = "has no thread in that range; those that have exited are gone, and `cudacore show --all-threads` lists the rest";
        return Err(Error::in_file(&analysis.process.dump_paths[0], problem));
    }
    // With a thread named, no other is asked in its place.
    let view = &View { thread: Some(String::new()), ..view.clone() };
    let replies = analysis.map_stacks(&threads, |stack| reply(analysis, view, expression, stack, &lookups));
    let first = replies.iter().position(|reply| reply.value.is_ok()).unwrap_or(0);
    let whole = printing::print(
        analysis,
        &analysis.choose_stack(view, analysis.stack_of(threads[first]))?,
        expression,
        &lookups,
    )?;

    let (mut groups, mut positions) = (Vec::<(&Reply, Vec<Thread<'p>>)>::new(), HashMap::new());
    for (reply, &thread) in replies.iter().zip(&threads) {
        let position = *positions.entry(reply).or_insert(groups.len());
        if position == groups.len() {
            groups.push((reply, Vec::new()));
        }
        groups[position].1.push(thread);
    }
    let rows = Vec::from_iter(groups.iter().take(view.max_elements).map(|(reply, threads)| row(reply, threads)));
    Ok(PrintedValue { rows_left_out: groups.len() - rows.len(), rows, ..whole })
}

fn reply<'p>(
    analysis: &Analysis<'p>,
    view: &View,
    expression: &str,
    stack: &Stack<'p>,
    lookups: &Lookups<'p>,
) -> Reply {
    let chosen = Chosen { view, stack, first_frame: analysis.first_frame(stack.thread) };
    let native = || {
        let scope = Scope { stack, frame: view.frame, first_frame: chosen.first_frame, lookups };
        let answer = query::ask(expression, &scope, printing::format(view)).map_err(|error| error.to_string())?;
        let root = answer.rendering(false).root;
        Ok((root.value, root.data))
    };
    let python =
        || python_values::print(analysis, &chosen, expression)?.ok().map(|printed| (printed.value, printed.data));
    let value = match view.frame.filter(|&frame| frame >= stack.frames.len()) {
        Some(frame) => Err(format!("no frame {frame}")),
        None if python_values::come_first(&chosen) => python().map_or_else(native, Ok),
        None => native().or_else(|error| python().ok_or(error)),
    };
    let grid = if let ThreadId::Gpu { grid, .. } = stack.thread.id() { grid } else { None };
    Reply { value, grid, is_inactive: stack.concerns.contains(&Concern::InactiveLane) }
}

fn row(reply: &Reply, threads: &[Thread<'_>]) -> ValueRow {
    let (mut places, mut others) = (Vec::new(), Vec::new());
    for thread in threads {
        match thread.id() {
            ThreadId::Gpu { block, thread, .. } => places.push((block, thread)),
            other => others.push(other.to_string()),
        }
    }
    let block_size = threads[0].lane().and_then(|(gpu, lane)| gpu.launch_shape(lane).block_size);
    let (value, data) = reply.value.clone().ok().unzip();
    ValueRow {
        value,
        data: data.unwrap_or_default(),
        error: reply.value.clone().err(),
        count: threads.len() as u64,
        thread: threads[0].id().to_string(),
        ranges: ThreadRange::join(places, block_size.unwrap_or_default()),
        grid: reply.grid,
        threads: others,
        inactive: reply.is_inactive,
    }
}
