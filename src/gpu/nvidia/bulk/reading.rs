//! A bulk copy's operands, as the thread that issued it had them.

use std::ops::RangeInclusive;

use super::issuer;
use crate::address::Address;
use crate::diagnose::address::Derivation;
use crate::diagnose::dataflow::{Node, Op, Values, is_fixed, is_steady};
use crate::diagnose::{BulkCopy, Footprint, Tensor};
use crate::dump::nvidia::tensor_map::{self, TensorMap};
use crate::dump::nvidia::{Grid, Lane};
use crate::gpu::nvidia::dataflow::{LaneHistory, Paths, Turn};
use crate::gpu::nvidia::memory;
use crate::gpu::nvidia::operand::Operands;
use crate::isa::sass::{self, Extent, Register};

/// Sizes and addresses of copies are multiples of this.
pub const UNIT: u32 = 16;

pub struct Reading {
    pub copy: BulkCopy,
    pub footprint: Option<Footprint>,
    /// Of a plain copy's address.
    pub derivation: Option<Derivation>,
    /// Each turn of its loop moves it the same way, so it is still out of bounds if an earlier one was.
    pub is_steady: bool,
}

pub fn read<'a>(operands: &Operands<'a>, copy: sass::BulkCopy, lane: Lane<'a>, history: LaneHistory) -> Reading {
    let paths = operands.paths;
    let at = paths.slicer.at(paths.fault);
    let nodes = |first: Register, count: u8| Vec::from_iter((0..count).map(|word| at.register(first.plus(word))));
    // Those that say where in global memory it is: a pair, and then any coordinates.
    let place = match copy.extent {
        Extent::Bytes { global, .. } => nodes(global, 2),
        Extent::Tensor { descriptor, coordinates, rank, .. } => {
            [nodes(descriptor, 2), nodes(coordinates, rank)].concat()
        }
    };
    let is_lost = |values: &Values<'_>| place.iter().any(|&node| values.get(node).is_none());
    let elected = |mut values: Values<'a>| {
        assume_elected(paths, &mut values, &place);
        values
    };
    let last = elected(operands.values(lane, history, &place));
    // A warp that waits in the copy's loop holds the operands of its next turn.
    let next = is_lost(&last).then(|| operands.at_stop(lane).map(elected).filter(|next| !is_lost(next))).flatten();
    let (is_next, mut values) = (next.is_some(), next.unwrap_or(last));
    let turn = Turn::new(paths.function(), innermost_loop(paths).into_iter().flatten());
    let varying = [&place[..1], &place[2..]].concat();
    let may_be_later = is_next || !varying.iter().all(|&node| is_fixed(&values, node, &turn));
    let mut reading = Reading {
        copy: BulkCopy { writes_global: copy.writes_global, may_be_later, ..BulkCopy::default() },
        footprint: None,
        derivation: None,
        is_steady: varying.iter().all(|&node| is_steady(&values, node, &turn)),
    };
    let (pair, address) = ([place[0], place[1]], values.pair([place[0], place[1]]));
    match copy.extent {
        Extent::Bytes { size, .. } => {
            let size = at.register(size);
            assume_elected(paths, &mut values, &[size]);
            reading.copy.bytes = values.get(size).map(|units| u64::from(units & 0xffff) * u64::from(UNIT));
            let length = reading.copy.bytes.unwrap_or(0).max(1);
            reading.footprint = address.map(|start| Footprint {
                range: start..=start.saturating_add(length - 1),
                bytes: length,
                last_run: start,
            });
            reading.copy.range =
                reading.footprint.as_ref().filter(|_| reading.copy.bytes.is_some()).map(|found| found.range.clone());
            reading.derivation = Derivation::of(&mut values, pair);
        }
        Extent::Tensor { rank, is_box, .. } => {
            let mut bytes = [0; tensor_map::SIZE];
            let is_held = address
                .is_some_and(|address| memory::read(operands.process, lane, Address(address).into(), &mut bytes));
            reading.copy.missing_descriptor = address.filter(|_| !is_held);
            reading.copy.coordinates = place[2..].iter().map(|&node| Some(values.get(node)? as i32)).collect();
            let map = TensorMap::parse(&bytes)
                .filter(|map| is_held && map.base != 0 && map.dimensions.len() == usize::from(rank));
            if let Some(TensorMap { base, element, dimensions, strides, box_size, steps }) = map {
                let tensor = reading.copy.tensor.insert(Tensor { base, element, dimensions, strides, box_size });
                reading.footprint = reading
                    .copy
                    .coordinates
                    .as_ref()
                    .filter(|_| is_box)
                    .and_then(|start| tensor.footprint(start, &steps));
                (reading.copy.bytes, reading.copy.range) =
                    reading.footprint.as_ref().map(|found| (found.bytes, found.range.clone())).unzip();
            } else if address.is_none() {
                reading.copy.passed = passed_tensors(lane.warp.grid());
            }
        }
    }
    reading
}

/// Those bytes of the parameters that read as descriptors. Only a record can tell which of them are.
fn passed_tensors(grid: &Grid) -> Vec<Tensor> {
    let first = grid.parameters_at.wrapping_neg() as usize % tensor_map::SIZE;
    let maps = grid.parameters.get(first..).unwrap_or_default().as_chunks().0.iter().filter_map(TensorMap::parse);
    let tensor = |TensorMap { base, element, dimensions, strides, box_size, .. }| Tensor {
        base,
        element,
        dimensions,
        strides,
        box_size,
    };
    // A box is made of whole units, and fits in shared memory.
    let is_plausible = |map: &TensorMap| {
        let bytes = map.box_size.as_ref().map(|size| size.iter().product::<u64>() * map.strides[0]);
        map.dimensions.len() > 1
            && map.base.is_multiple_of(UNIT.into())
            && bytes.is_some_and(|it| it % u64::from(UNIT) == 0 && it <= 1 << 18)
    };
    maps.filter(is_plausible).map(tensor).collect()
}

/// The elected lane moves its own operands into the uniform registers.
fn assume_elected(paths: &Paths, values: &mut Values<'_>, nodes: &[Node]) {
    let elections = Vec::from_iter(issuer::elections(paths));
    for part in Vec::from_iter(nodes.iter().flat_map(|&node| values.slice(node))) {
        if let Op::Select([condition, ..]) = values.graph.op(part)
            && matches!(values.graph.op(condition), Op::Opaque { at, .. } if elections.contains(&at))
        {
            values.assume(condition, 1);
        }
    }
}

/// A jump back from a wait that lies out of line is no loop, since it leads to no second turn by itself.
fn innermost_loop(paths: &Paths) -> Option<RangeInclusive<usize>> {
    let function = paths.function();
    let comes_round = |span: &RangeInclusive<usize>| {
        let onward = function.reach(paths.fault, |edge| span.contains(&edge.from), None);
        let back = function.reach(*span.start(), |edge| span.contains(&edge.from), None);
        onward.contains(*span.end()) && back.contains(paths.fault)
    };
    let mut loops = Vec::from_iter(function.loops_around(paths.fault).filter(|span| !issuer::is_election(paths, span)));
    loops.sort_by_key(|span| (span.clone().count(), *span.start()));
    loops.into_iter().find(comes_round)
}
