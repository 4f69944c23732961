//! Whether the code that failed was built with enough debug info.

use super::Gap;
use crate::process::ImageKind;
use crate::stack::Stack;
use crate::symbols::FileProblem;

/// What the host code of a stack's innermost own frame lacks. A crash handler's frames lie before `first_frame`.
pub fn debug_info_gap(stack: &Stack<'_>, first_frame: usize) -> Option<Gap> {
    let image = stack.frames[stack.own_frame(first_frame)?]
        .image
        .filter(|image| matches!(image.kind, ImageKind::Program | ImageKind::Library))?;
    // What the dump holds of a missing file does not tell how that was built.
    if image.found.file.is_none() && image.found.problem.as_ref().is_some_and(FileProblem::is_lack_of_file) {
        return only_lines(stack, first_frame);
    }
    if image.module()?.has_dwarf() {
        only_lines(stack, first_frame)
    } else {
        Some(Gap::NoDebugInfo { image: image.name() })
    }
}

/// Whether that frame has lines and no variables.
pub fn only_lines(stack: &Stack<'_>, first_frame: usize) -> Option<Gap> {
    let frame = &stack.frames[stack.own_frame(first_frame).filter(|_| !stack.thread.is_gpu())?];
    let (image, file) = (frame.image?.name(), frame.source.as_ref()?.file.clone());
    frame.has_only_lines(stack.call_of(frame).pc).then_some(Gap::OnlyLines { image, file })
}
