//! A call that the optimiser made of several has the line of only one of them, or none.

use gimli::constants as dw;

use super::{Stack, code_frames, function_at};
use crate::address::{CodeAddress, Linked};
use crate::symbols::CodeFrame;
use crate::symbols::dwarf::SourceLine;

/// Bytes of a function in which a line is looked for.
const SEARCHED_CODE: usize = 256 << 10;
/// Stretches of that line's code whose inlined calls are compared.
const COMPARED_STRETCHES: usize = 256;

impl<'p> Stack<'p> {
    /// Gives a call the frames of that line, if its function has code there.
    pub fn move_to_line(&mut self, call: usize, file: &str, line: u32) {
        let is_wanted = |source: &SourceLine| source.is_at(file, line);
        let old = self.frames_of(call);
        if self.frames[old.clone()].iter().filter_map(|frame| frame.source.as_ref()).any(is_wanted) {
            return;
        }
        if let Some(code) = self.chains_at(call, is_wanted).and_then(|chains| agreed(chains, line)) {
            let frames = self.give_roles(call, code);
            self.frames.splice(old, frames);
        }
    }

    /// The inlined calls at each stretch of the wanted code in a call's function.
    fn chains_at(&self, call: usize, is_wanted: impl Fn(&SourceLine) -> bool) -> Option<Vec<Vec<CodeFrame<'p>>>> {
        let process = self.thread.process;
        let (image, function) = function_at(process, self.calls[call].pc)?;
        let lines = function.unit.lines()?;
        let mut was_wanted = false;
        let starts = function.ranges().into_iter().flatten().take(SEARCHED_CODE).map(Linked).filter(|&address| {
            let wanted = lines.line_at(address).is_some_and(|source| is_wanted(&source));
            !std::mem::replace(&mut was_wanted, wanted) && wanted
        });
        let chain = |start: Linked| code_frames(process, CodeAddress::Pc(image.loaded(start)));
        Some(starts.take(COMPARED_STRETCHES).map(chain).collect())
    }
}

/// The chain that leads to the line. Where it was inlined several times, what differs is left out.
fn agreed(mut chains: Vec<Vec<CodeFrame<'_>>>, line: u32) -> Option<Vec<CodeFrame<'_>>> {
    // GCC may put hoisted code outside its function's ranges. The line is in the last function to start before it.
    let start = |chain: &[CodeFrame<'_>]| {
        let function = chain.first()?.scope.as_ref()?.function;
        if function.declaration_file()? != chain[0].source.as_ref()?.file {
            return None;
        }
        function.holder_of(dw::DW_AT_decl_line)?.unsigned(dw::DW_AT_decl_line).filter(|&start| start <= line.into())
    };
    let last = chains.iter().map(|chain| start(chain)).max()?;
    chains.retain(|chain| start(chain) == last);
    chains.into_iter().reduce(|mut chain, other| {
        if !chain.iter().map(|code| &code.function).eq(other.iter().map(|code| &code.function)) {
            chain.drain(1.min(chain.len() - 1)..chain.len() - 1);
            chain.iter_mut().skip(1).for_each(forget_line);
            return chain;
        }
        for (code, _) in chain.iter_mut().zip(other).filter(|(code, other)| code.source != other.source) {
            forget_line(code);
        }
        chain
    })
}

fn forget_line(code: &mut CodeFrame<'_>) {
    if let Some(source) = &mut code.source {
        source.line = None;
    }
}
