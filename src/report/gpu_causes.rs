//! The figures behind a GPU's cause, as plain data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ThreadRange;
use crate::address::Address;
use crate::diagnose::stall::{self, Awaited};
use crate::diagnose::{self, GpuSide, Reason};

/// The TMA or bulk copy that faulted. What is not known is null.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct BulkCopy {
    /// Whether it copies from shared memory to global memory, and not the other way.
    pub writes_global: bool,
    /// The bytes of global memory that it touches.
    pub bytes: Option<u64>,
    /// The address of the first of them, in hex.
    pub first: Option<String>,
    /// The address of the last of them, in hex.
    pub last: Option<String>,
    /// Where its box starts in the tensor, from the innermost dimension on.
    pub coordinates: Option<Vec<i32>>,
    /// What its descriptor says.
    pub tensor: Option<Tensor>,
    /// Whether this is the last or the next copy of a loop, of which an earlier one may have faulted.
    pub may_be_later: bool,
}

/// A TMA descriptor. The lists start with the innermost dimension.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Tensor {
    /// The address of its first element, in hex.
    pub base: String,
    /// Its elements' type, such as `float16`.
    pub element: String,
    /// In elements.
    pub dimensions: Vec<u64>,
    /// In bytes.
    pub strides: Vec<u64>,
    /// The elements that one copy spans. It is null for an interleaved or im2col layout.
    #[serde(rename = "box")]
    pub box_size: Option<Vec<u64>>,
}

/// The threads of a stuck block that wait for the same thing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct GpuWait {
    /// `mbarrier`, `named_barrier`, `shared_memory` or `global_memory`.
    pub kind: String,
    /// A named barrier's number.
    pub id: Option<u32>,
    /// The others' address in hex. In shared memory it is an offset.
    pub address: Option<String>,
    /// Who waits.
    pub threads: Vec<ThreadRange>,
    /// The arrivals that end a phase of the barrier.
    pub arrivals: Option<u32>,
    /// Those that it lacks. For a named barrier that threads also arrive at without waiting, it is an upper bound.
    pub missing_arrivals: Option<u32>,
    /// The announced bytes that an mbarrier lacks.
    pub missing_bytes: Option<i32>,
}

pub(super) fn copy(copy: &diagnose::BulkCopy) -> BulkCopy {
    let tensor = |diagnose::Tensor { base, element, dimensions, strides, box_size }| Tensor {
        base: hex(base),
        element: element.to_owned(),
        dimensions,
        strides,
        box_size,
    };
    BulkCopy {
        writes_global: copy.writes_global,
        bytes: copy.bytes,
        first: copy.range.as_ref().map(|range| hex(*range.start())),
        last: copy.range.as_ref().map(|range| hex(*range.end())),
        coordinates: copy.coordinates.clone(),
        tensor: copy.tensor.clone().map(tensor),
        may_be_later: copy.may_be_later,
    }
}

/// The waits of the stuck block, and its threads that have exited.
pub(super) fn waits(side: &GpuSide) -> (Vec<GpuWait>, Vec<ThreadRange>) {
    let Some(Reason::Stall(stall)) = side.why.as_ref().map(|why| &why.reason) else { return Default::default() };
    (stall.waits.iter().map(wait).collect(), stall.exited.clone())
}

fn wait(wait: &stall::Wait) -> GpuWait {
    let (kind, id, address) = match wait.on {
        Awaited::Mbarrier(offset) => ("mbarrier", None, Some(offset.into())),
        Awaited::Named(id) => ("named_barrier", Some(id), None),
        Awaited::Memory { is_shared, address } => {
            (if is_shared { "shared_memory" } else { "global_memory" }, None, address)
        }
    };
    GpuWait {
        kind: kind.to_owned(),
        id,
        address: address.map(hex),
        threads: wait.threads.clone(),
        arrivals: wait.state.map(|state| state.arrivals),
        missing_arrivals: wait.state.map(|state| state.missing_arrivals),
        missing_bytes: wait.state.filter(|_| id.is_none()).map(|state| state.missing_bytes),
    }
}

fn hex(address: u64) -> String {
    Address(address).to_string()
}
