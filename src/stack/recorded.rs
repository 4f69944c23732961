//! A stack that the recorder took: the native calls as far as the interpreter, and then all of Python's.

use std::sync::Arc;

use super::python::python_frame;
use super::{Call, Frame, Role, Setting, Stack, Stacks, Trust, Walk};
use crate::address::CodeAddress;
use crate::dump::linux::cpu_for;
use crate::dump::record::format::Site;
use crate::isa::Registers;
use crate::python::{Code, Ownership, Version};
use crate::symbols::plain_name;

/// nvcc and clang put such a function between `<<<…>>>` and the runtime.
const STUB: &str = "__device_stub_";

impl<'p> Stacks<'p> {
    /// `kernel` is the function that it launched, if any.
    pub fn of_site(&self, site: Site, kernel: Option<&str>) -> Option<Stack<'p>> {
        let recorded = self.process.record.as_ref()?;
        let (record, code) = (&recorded.record, recorded.code_of(site.native, self.process));
        let (native, python) = (record.native_stack(site.native), record.python_stack(site.python));
        let setting = match self.python() {
            Some(_) => self.setting(),
            None => {
                let is_in_program =
                    native.last().and_then(|frame| frame.module.as_ref()).is_some_and(|it| it.is_program);
                let ownership = Ownership::new(code, record.python_version() > 0, is_in_program && !python.is_empty());
                Arc::new(Setting { python: None, declined: None, ownership })
            }
        };
        let call = |address| Call::new(CodeAddress::Return(address), Trust::Cfi, Registers::default());
        let walk = Walk { calls: native.iter().map(|frame| call(frame.return_address)).collect(), ..Walk::default() };
        let mut stack = Stack::of_record(code, cpu_for(record.machine())?, setting.clone(), walk);
        stack.disown_stubs(kernel);

        // Without all the native calls, the program's own line may be among those that are lost.
        let last = stack.calls.len().checked_sub(1)?;
        for frame in python {
            let code = Code::recorded(Version(record.python_version()), &frame);
            if !code.is_shim() {
                let frame = python_frame(&setting, last, &code, code.line_at(frame.offset.into()));
                stack.frames.push(Frame { recorded_code: Some(Arc::new(code)), ..frame });
            }
        }
        Some(stack)
    }
}

impl Stack<'_> {
    /// The compiler's own functions have the kernel's name and line.
    fn disown_stubs(&mut self, kernel: Option<&str>) {
        let Some(kernel) = kernel.map(plain_name) else { return };
        let stubs = self.frames.iter().rposition(|frame| frame.function.as_ref().is_some_and(|it| it.contains(STUB)));
        let is_kernel =
            |&index: &usize| self.frames[index].function.as_deref().is_some_and(|it| plain_name(it) == kernel);
        let namesake = self.own_frame(stubs.map_or(0, |last| last + 1)).filter(is_kernel);
        for frame in &mut self.frames[..namesake.or(stubs).map_or(0, |last| last + 1)] {
            if frame.own || frame.role == Role::Runtime {
                (frame.own, frame.role) = (false, Role::GpuCall);
            }
        }
    }

    /// The innermost frame of the program's own. A generated launcher has no lines, so Python's frames go before it.
    pub fn calling_frame(&self) -> Option<usize> {
        let first = self.own_frame(0)?;
        let is_python = |&index: &usize| self.frames[index].own && self.frames[index].recorded_code.is_some();
        let python = (first..self.frames.len()).find(is_python).filter(|_| self.frames[first].source.is_none());
        Some(python.unwrap_or(first))
    }
}
