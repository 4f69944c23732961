//! What the flags ask to see of a report.

use crate::postmortem::View;

#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub all_threads: bool,
    pub locals: bool,
    pub frame: Option<usize>,
    registers: bool,
    explain: bool,
    disassemble: bool,
}

impl Detail {
    pub fn of(view: &View) -> Self {
        let View { all_threads, locals, frame, registers, explain, disassemble, .. } = *view;
        Self { all_threads, locals, frame, registers, explain, disassemble }
    }

    pub fn with_frame(self, frame: Option<usize>) -> Self {
        Self { frame, ..self }
    }

    /// Whether frames and values are kept to a screen's width.
    pub fn is_narrow(self) -> bool {
        !self.all_threads && !self.locals && self.frame.is_none()
    }

    /// Whether no flag asks for more than the default report.
    pub fn is_short(self) -> bool {
        self.is_narrow() && !self.registers && !self.explain && !self.disassemble
    }
}
