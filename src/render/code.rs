//! Machine code as lines of text.

use super::fitting::{Item, Line, Need, Omission, Part, WIDTH, wrapped};
use super::page::{DIM, HEADING, PLAIN};
use super::suspects::LATER_TURN;
use super::words::{file_and_line, short_name, visible};
use crate::process::ThreadId;
use crate::report::{Crash, Disassembly, Instruction, Mark, Operand};
use crate::shortening::clipped;

/// `with R4.64 = 0x7f00, R6 = <lost>`
fn operands(instruction: &Instruction) -> Option<String> {
    let operand = |operand: &Operand| {
        let doubt = if operand.inferred { " (inferred)" } else { "" };
        format!("{} = {}{doubt}", operand.name, operand.value.as_deref().unwrap_or("<lost>"))
    };
    let all = Vec::from_iter(instruction.operands.iter().map(operand));
    let doubt = if instruction.operands.iter().any(|operand| operand.may_be_later) { LATER_TURN } else { "" };
    (!all.is_empty()).then(|| format!("with {}{doubt}", all.join(", ")))
}

/// The instruction that failed, and its operands unless they are only one suspect's.
pub fn fault_lines(crash: &Crash) -> Vec<String> {
    let Some(instruction) = &crash.instruction else { return Vec::new() };
    let is_guilty = crash.gpu.as_ref().is_none_or(|gpu| gpu.thread.is_some());
    [instruction.text.clone()].into_iter().chain(operands(instruction).filter(|_| is_guilty)).collect()
}

/// It stands in for the source, where there is no line.
pub fn fault(crash: &Crash) -> Part {
    let styles = [(HEADING, "  > "), (DIM, "    ")];
    let line =
        |(text, (style, start)): (String, _)| Line::new(style, clipped(&visible(&format!("{start}{text}")), WIDTH - 1));
    let lines = Vec::from_iter(fault_lines(crash).into_iter().zip(styles).map(line));
    let item = (!lines.is_empty()).then(|| Item::new(lines, Need::Important, 0));
    Part::new(item, Omission::Text, |_| "  > …".to_owned())
}

pub fn disassembly(code: &Disassembly, crash: &Crash) -> Part {
    let function = code.function.as_deref().map_or(String::new(), |name| format!(", in {}", short_name(name)));
    let mut lines = vec![Line::new(HEADING, format!("Code of thread {}, frame {}{function}", code.thread, code.frame))];
    // A GPU's disassembler counts from the start of the code, and a host's debugger gives addresses.
    let is_on_gpu = code.thread.parse().is_ok_and(ThreadId::is_gpu);
    let label = |it: &Instruction| it.offset.clone().filter(|_| is_on_gpu).unwrap_or_else(|| it.address.clone());
    let is_blamed =
        crash.gpu.as_ref().is_some_and(|gpu| gpu.thread.is_some()) && crash.thread.as_ref() == Some(&code.thread);
    let has_fault = code.instructions.iter().any(|it| it.mark == Some(Mark::Faulted));
    let width = code.instructions.iter().map(|it| label(it).len()).max().unwrap_or(0);
    for run in code.instructions.chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line)) {
        let source = run[0].source.as_ref().map_or(String::new(), |source| format!(" | {source}"));
        let place = run[0].file.as_ref().map(|file| format!("  {}{source}", file_and_line(file, run[0].line)));
        lines.extend(place.map(|place| Line::new(DIM, clipped(&visible(&place), WIDTH - 1))));
        for instruction in run {
            let (style, arrow, remark) = match instruction.mark {
                Some(Mark::Faulted) if is_on_gpu && !is_blamed => {
                    (HEADING, "=>", "  (faulted, perhaps in another thread)")
                }
                Some(Mark::Faulted) => (HEADING, "=>", "  (faulted)"),
                Some(Mark::Next) if has_fault => (PLAIN, "", "  (stopped here)"),
                Some(Mark::Next) => (HEADING, "=>", "  (stopped here)"),
                Some(_) => (HEADING, "=>", ""),
                None => (PLAIN, "", ""),
            };
            lines.push(Line::new(
                style,
                format!("  {arrow:2} {:>width$}  {}{remark}", label(instruction), instruction.text),
            ));
            let indent = " ".repeat(width + 9);
            lines.extend(operands(instruction).into_iter().flat_map(|text| wrapped(PLAIN, &indent, &indent, &text)));
        }
    }
    if code.instructions.is_empty() {
        lines.push(Line::new(PLAIN, "  It is in neither the dump nor a file that was found."));
    }
    let offer = |(tool, address)| {
        format!("`--save-code FILE` writes the code object for `{tool}`, which lists `=>` at {address}")
    };
    lines.extend(code.tool.as_ref().zip(code.tool_address.as_ref()).map(|found| Line::new(DIM, offer(found))));
    Part::fixed(lines)
}
