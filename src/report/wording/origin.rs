//! Where a pointer or a number came from.

use crate::diagnose::address::{Origin, Source};
use crate::diagnose::dataflow::{Argument, Index};

pub fn pointer(origin: &Origin) -> String {
    match origin {
        Origin::Argument(name @ Argument::Parameter { member: None, .. }) => argument(name),
        Origin::Argument(name) => format!("the pointer at {}", argument(name)),
        Origin::Loaded(Source::Elsewhere) => "a loaded pointer".to_owned(),
        Origin::Loaded(Source::Variable(name)) => name.clone(),
        Origin::Loaded(_) => format!("the pointer {}", described(origin)),
        Origin::Descriptor => "the descriptor's base".to_owned(),
        _ => "its pointer".to_owned(),
    }
}

/// Completes "7 is …".
pub fn described(origin: &Origin) -> String {
    match origin {
        Origin::Index(Index::Thread(number)) => format!("threadIdx.{}", axis(*number)),
        Origin::Index(Index::Block(number)) => format!("blockIdx.{}", axis(*number)),
        Origin::Index(Index::Lane) => "the lane".to_owned(),
        Origin::Index(Index::Rank) => "the block's rank".to_owned(),
        Origin::Argument(name) => argument(name),
        Origin::Loaded(Source::Element(array @ Argument::Parameter { member: None, .. }, Some(index))) => {
            format!("loaded from {}[{index}]", argument(array))
        }
        Origin::Loaded(Source::Element(array, Some(index))) => {
            format!("loaded from element {index} of the array at {}", argument(array))
        }
        Origin::Loaded(Source::Element(array, None)) => format!("loaded from the array at {}", argument(array)),
        Origin::Loaded(Source::Global(address)) => format!("loaded from {address:#x}"),
        Origin::Loaded(Source::Variable(name)) => format!("loaded from {name}"),
        Origin::Loaded(Source::Input(Some(index))) => {
            format!("loaded from element {index} of one of the kernel's inputs")
        }
        Origin::Loaded(Source::Input(None)) => "loaded from one of the kernel's inputs".to_owned(),
        Origin::Loaded(Source::Elsewhere) => "loaded from memory".to_owned(),
        Origin::Descriptor => pointer(origin),
        Origin::Advance => "what the loop has added".to_owned(),
        Origin::Literal => "a constant".to_owned(),
        Origin::Overwritten => "made from operands that have been overwritten".to_owned(),
        Origin::Computed => "computed".to_owned(),
    }
}

pub fn argument(argument: &Argument) -> String {
    match argument {
        Argument::Parameter { number, member: None } => format!("param{number}"),
        Argument::Parameter { number, member: Some(offset) } => format!("byte {offset} of param{number}"),
        Argument::BlockSize(number) => format!("blockDim.{}", axis(*number)),
        Argument::GridSize(number) => format!("gridDim.{}", axis(*number)),
    }
}

fn axis(number: u8) -> char {
    char::from(b'x' + number)
}
