//! Whether the code that failed was built with enough debug info.

use super::Gap;
use crate::process::ImageKind;
use crate::stack::Stack;

/// What the host code of a stack's innermost own frame lacks.
pub fn debug_info_gap(stack: &Stack<'_>) -> Option<Gap> {
    let image = stack.frames[stack.own_frame(0)?].image.filter(|image| image.kind != ImageKind::Gpu)?;
    if image.module()?.has_dwarf() { only_lines(stack) } else { Some(Gap::NoDebugInfo { image: image.name() }) }
}

/// Whether that frame has lines and no variables.
pub fn only_lines(stack: &Stack<'_>) -> Option<Gap> {
    let frame = &stack.frames[stack.own_frame(0).filter(|_| !stack.thread.is_gpu())?];
    let (image, file) = (frame.image?.name(), frame.source.as_ref()?.file.clone());
    frame.has_only_lines(stack.call_of(frame).pc).then_some(Gap::OnlyLines { image, file })
}
