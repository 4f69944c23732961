//! The handles and status codes of the C interfaces of CUDA and HIP.

use super::stream::implicit_stream;
use crate::value::{Printer, Value, View};

pub static RAW_STREAM: Printer = Printer::cuda(&["CUstream_st*", "ihipStream_t*"], stream);

/// These are here to be listed.
pub static AS_GDB_PRINTS_THEM: Printer =
    Printer::cuda(&["CUevent_st*", "ihipEvent_t*", "cudaError", "cudaError_enum", "hipError_t"], |_| None);

fn stream<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let handle = value.word()?;
    Some(View::new(format!("{handle:#x} <{}>", implicit_stream(handle)?)))
}
