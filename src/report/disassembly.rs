//! The code at a fault or a frame, with its source lines.

use std::collections::HashMap;

use super::{Disassembly, Instruction, Mark, Operand};
use crate::address::{Address, CodeAddress};
use crate::bytes::hex;
use crate::diagnose::instruction::{Listed, OperandValue};
use crate::diagnose::listing::{Operands, Site};
use crate::dump::elf::EM_CUDA;
use crate::error::{Error, Result};
use crate::postmortem::{Analysis, Chosen};
use crate::process::{ImageKind, Process};
use crate::stack::{Stack, Trust, code_frames, locate};
use crate::symbols::source::{self, Place};
use crate::symbols::{Module, demangle};

/// The frame that the view names, or else the thread's fault.
fn site<'p>(analysis: &Analysis<'p>, chosen: &Chosen<'_, 'p>) -> Option<Site> {
    let (verdict, stack) = (analysis.verdict(), chosen.stack);
    let is_blamed = verdict.blamed.as_ref().is_some_and(|blamed| blamed.stack.thread.id() == stack.thread.id());
    let own = verdict.site().filter(|_| is_blamed);
    let frame = chosen.view.frame.or(own.map(|site| site.frame)).or((!stack.frames.is_empty()).then_some(0))?;
    let call = stack.call_of(&stack.frames[frame]);
    let of_frame = Site { has_failed: call.trust == Trust::ErrorPc || call.trapped, ..Site::of_frame(stack, frame) };
    Some(
        own.filter(|own| stack.frames[own.frame].call == stack.frames[frame].call)
            .map_or(of_frame, |own| Site { frame, ..own }),
    )
}

fn gpu_module(process: &Process, site: Site) -> Option<&Module> {
    locate(process, site.pc).filter(|(image, _)| image.kind == ImageKind::Gpu)?.0.module()
}

pub fn code_object<'p>(analysis: &Analysis<'p>, chosen: &Chosen<'_, 'p>) -> Result<Vec<u8>> {
    let module = site(analysis, chosen).and_then(|site| gpu_module(analysis.process, site)).ok_or_else(|| {
        let thread = chosen.stack.thread.id();
        Error::new(format!(
            "thread {thread} is in no GPU code that the dump has; a host's code is in the files that `--explain` lists"
        ))
    })?;
    let elf = module.loaded.as_ref().unwrap_or(&module.debug);
    // The driver has applied a cubin's, and nvdisasm refuses the addresses that it left in them.
    Ok(if elf.machine() == EM_CUDA { elf.without_relocations() } else { elf.bytes.to_vec() })
}

pub fn disassembly<'p>(analysis: &Analysis<'p>, chosen: &Chosen<'_, 'p>) -> Option<Disassembly> {
    let (site, stack, process) = (site(analysis, chosen)?, chosen.stack, analysis.process);
    let (mut instructions, mut files) = (Vec::new(), HashMap::new());
    for (address, mut instruction) in marked(analysis, stack, site, Operands::All) {
        quote(process, address, &mut instruction, &mut files);
        instructions.push(instruction);
    }
    let marked = instructions.iter().filter(|instruction| instruction.mark.is_some());
    let own = marked.min_by_key(|instruction| instruction.mark == Some(Mark::Next));
    let (tool, tool_address) = match gpu_module(process, site).map(|module| module.debug.machine()) {
        // A cubin is saved as it was loaded, with its addresses filled in.
        Some(EM_CUDA) => (Some("nvdisasm"), own.map(|own| own.address.clone())),
        Some(_) => (Some("llvm-objdump -d"), own.and_then(|own| own.offset.clone())),
        None => (None, None),
    };
    Some(Disassembly {
        thread: stack.thread.id().to_string(),
        frame: site.frame,
        function: code_frames(process, site.pc).pop().and_then(|outermost| outermost.function),
        instructions,
        tool: tool.map(str::to_owned),
        tool_address,
    })
}

/// The instruction that failed, if nothing gives it a line.
pub fn unplaced_fault(analysis: &Analysis<'_>) -> Option<Instruction> {
    let (verdict, site) = (analysis.verdict(), analysis.verdict().site().filter(|site| site.has_failed)?);
    let blamed = verdict.blamed.as_ref()?;
    let has_line =
        |frame: usize| blamed.stack.frames[frame].source.as_ref().is_some_and(|source| source.line.is_some());
    if has_line(site.frame) || blamed.frame().is_some_and(has_line) {
        return None;
    }
    let mut instructions = marked(analysis, &blamed.stack, site, Operands::WithoutHostData)
        .into_iter()
        .map(|(_, instruction)| instruction);
    instructions.find(|instruction| instruction.mark == Some(Mark::Faulted))
}

fn marked<'p>(analysis: &Analysis<'p>, stack: &Stack<'p>, site: Site, detail: Operands) -> Vec<(Address, Instruction)> {
    let own = match site.pc {
        _ if site.has_failed => Mark::Faulted,
        CodeAddress::Pc(_) => Mark::Next,
        CodeAddress::Return(_) => Mark::Entered,
    };
    let next =
        stack.call_of(&stack.frames[site.frame]).register_pc.filter(|_| site.has_failed && stack.thread.is_gpu());
    let with_mark = |listed: Listed| {
        let (mark, operands) = match listed.holds(site.pc.for_lookup()) {
            true => (Some(own), analysis.operands(stack, site, detail).into_iter().map(operand).collect()),
            false => ((next == Some(CodeAddress::Pc(listed.address))).then_some(Mark::Next), Vec::new()),
        };
        (listed.address, Instruction { mark, operands, ..instruction(analysis.process, listed) })
    };
    analysis.code_around(stack, site.pc).into_iter().map(with_mark).collect()
}

fn instruction(process: &Process, Listed { address, bytes, text, target }: Listed) -> Instruction {
    let symbol = target.and_then(|target| {
        let image = process.image_at(target)?;
        let symbol = image.module()?.symbols().at(image.linked(target))?;
        let (name, offset) = (demangle::function(&symbol.name()), image.linked(target).0 - symbol.address().0);
        Some(if offset == 0 { format!(" <{name}>") } else { format!(" <{name}+{offset}>") })
    });
    Instruction {
        address: address.to_string(),
        offset: process.image_at(address).map(|image| format!("{:#x}", image.listed(address))),
        bytes: hex(&bytes),
        decoded: text.is_ok(),
        text: text.unwrap_or_else(|raw| raw) + &symbol.unwrap_or_default(),
        ..Instruction::default()
    }
}

fn operand(OperandValue { name, bytes, is_inferred, may_be_later }: OperandValue) -> Operand {
    let number = |mut bytes: Vec<u8>| {
        bytes.reverse();
        format!("0x{:0>1}", hex(&bytes).trim_start_matches('0'))
    };
    Operand { name, value: bytes.ok().map(number), inferred: is_inferred, may_be_later }
}

/// `files` has the text of each file that has been looked for.
fn quote(
    process: &Process,
    address: Address,
    instruction: &mut Instruction,
    files: &mut HashMap<String, Option<String>>,
) -> Option<()> {
    let ((image, linked), frames) =
        (locate(process, CodeAddress::Pc(address))?, code_frames(process, CodeAddress::Pc(address)));
    // clang's frame for a trap has no line of its own.
    let (frame, file, line) =
        frames.iter().find_map(|frame| Some((frame, &frame.source.as_ref()?.file, frame.source.as_ref()?.line?)))?;
    (instruction.file, instruction.line) = (Some(file.clone()), Some(line));
    let (function, scope) = (frame.function.as_deref(), frame.scope.as_ref());
    let place = Place { file, line, module: image.module()?, address: linked, function, scope, inlined: frame.inlined };
    let find = || source::find(&place, &process.finder.paths, process.dump_folder(), &mut Vec::new());
    let text = files.entry(file.clone()).or_insert_with(find).as_ref()?;
    instruction.source = text.lines().nth(line.checked_sub(1)? as usize).map(|line| line.trim().to_owned());
    Some(())
}
