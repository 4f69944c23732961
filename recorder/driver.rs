//! Questions to the driver. None is asked while the recorder is locked.

use core::mem::transmute;

use crate::objects::Import;
use crate::system::string;

pub type Status = i32;
pub const SUCCESS: Status = 0;
const INVALID_VALUE: Status = 1;

macro_rules! ask {
    ($name:literal $(, $argument:expr)*) => {{
        static IMPORT: Import = Import::new($name);
        ask(&IMPORT, &[$($argument as usize),*])
    }};
}

#[inline(always)]
fn ask(function: &Import, given: &[usize]) -> Option<Status> {
    let [a, b, c, d, e, f] = core::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    // SAFETY: each question below has its function's arguments, and those that it leaves out may be null.
    let function = unsafe {
        transmute::<usize, extern "C" fn(usize, usize, usize, usize, usize, usize) -> Status>(function.address()?)
    };
    Some(function(a, b, c, d, e, f))
}

pub fn context() -> u64 {
    let mut context = 0_u64;
    ask!("cuCtxGetCurrent", &raw mut context);
    context
}

/// The graph that the stream is being captured into. It is 0 for a capture that has failed.
pub fn capturing_graph(stream: u64) -> Option<u64> {
    let (mut state, mut id, mut graph) = (0_u32, 0_u64, 0_u64);
    let status = ask!("cuStreamGetCaptureInfo_v2", stream, &raw mut state, &raw mut id, &raw mut graph)?;
    (status == SUCCESS && state != 0).then_some(graph)
}

pub fn size_of_allocation(start: u64) -> Option<u64> {
    let (mut base, mut size) = (0_u64, 0_u64);
    let status = ask!("cuMemGetAddressRange_v2", &raw mut base, &raw mut size, start)?;
    (base + size).checked_sub(start).filter(|_| status == SUCCESS)
}

pub fn is_gone(address: u64) -> bool {
    const MEMORY_TYPE: usize = 2;
    let mut answer = 0_u64;
    ask!("cuPointerGetAttribute", &raw mut answer, MEMORY_TYPE, address) == Some(INVALID_VALUE)
}

/// A launch takes either kind of handle.
#[derive(Clone, Copy)]
pub enum Function {
    InContext(usize),
    InLibrary(usize),
}

impl Function {
    /// With its mangled name, which lasts as long as it does.
    pub fn of(handle: usize) -> Option<(Self, &'static [u8])> {
        let mut name = 0_usize;
        let function = match ask!("cuFuncGetName", &raw mut name, handle)? {
            SUCCESS => Self::InContext(handle),
            _ => (ask!("cuKernelGetName", &raw mut name, handle)? == SUCCESS).then_some(Self::InLibrary(handle))?,
        };
        // SAFETY: the driver has given a C string.
        (name != 0).then(|| (function, unsafe { string(name) }))
    }

    /// Its offset and size, or `Some(None)` past the last.
    pub fn parameter(self, index: usize) -> Option<Option<[usize; 2]>> {
        let (mut offset, mut size) = (0_usize, 0_usize);
        let status = match self {
            Self::InContext(handle) => ask!("cuFuncGetParamInfo", handle, index, &raw mut offset, &raw mut size),
            Self::InLibrary(handle) => ask!("cuKernelGetParamInfo", handle, index, &raw mut offset, &raw mut size),
        };
        match status? {
            SUCCESS => Some(Some([offset, size])),
            INVALID_VALUE => Some(None),
            _ => None,
        }
    }
}
