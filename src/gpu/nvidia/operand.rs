//! The address that a lane gave the faulting instruction, as far as it can be had.

use std::cell::RefCell;
use std::collections::HashMap;

use super::code::Code;
use super::dataflow::{LaneHistory, Moment, Paths, traces};
use super::memory;
use crate::address::Address;
use crate::diagnose::PartialAddress;
use crate::diagnose::dataflow::{Load, Node, Values};
use crate::dump::nvidia::Lane;
use crate::isa::sass::{self, Writes};
use crate::process::Process;

/// Warps that are asked for a value that a faulted one has lost.
const WITNESSES: usize = 64;

/// One lane at the faulting instruction.
pub struct Used<'a> {
    pub values: Values<'a>,
    /// The low half and the high half of the address.
    pub nodes: [Node; 2],
    pub address: PartialAddress,
    /// It rests on memory that may have changed since the lane read it.
    pub is_recalled: bool,
}

pub struct Operands<'a> {
    pub process: &'a Process,
    code: Code<'a>,
    pub paths: &'a Paths,
    /// By warp and PC.
    spoiled: RefCell<HashMap<(usize, Address), Writes>>,
    /// By load and address.
    witnessed: RefCell<HashMap<(Node, u64), Option<u32>>>,
}

impl<'a> Operands<'a> {
    pub fn new(process: &'a Process, code: Code<'a>, paths: &'a Paths) -> Self {
        Self { process, code, paths, witnessed: RefCell::default(), spoiled: RefCell::default() }
    }

    /// Supposing that the lane ran the instruction. It looks further only if one of the `wanted` nodes is not at hand.
    pub fn values(&self, lane: Lane<'a>, history: LaneHistory, wanted: &[Node]) -> Values<'a> {
        let (slicer, stop) = (&self.paths.slicer, self.code.index_of(lane.pc()));
        let mut values = slicer.values(
            self.process,
            lane,
            Moment { spoiled: self.spoiled(lane), ..self.paths.moment(history, stop) },
        );
        values.assume_true(slicer.at(self.paths.fault).enabled());
        if let Some(stop) = stop.filter(|_| wanted.iter().any(|&node| values.get(node).is_none())) {
            traces::step_back(self.paths, lane, &self.at_stop_index(lane, stop), stop, &mut values);
            values.settle(wanted);
        }
        values
    }

    /// What lanes on other branches may have written. They share the uniform registers.
    fn spoiled(&self, lane: Lane<'a>) -> Writes {
        *self.spoiled.borrow_mut().entry((lane.warp.position(), lane.pc())).or_insert_with(|| {
            let others: HashMap<_, _> =
                lane.warp.lanes().filter(|other| other.pc() != lane.pc()).map(|other| (other.pc(), other)).collect();
            let written = |(pc, other)| {
                self.code
                    .index_of(pc)
                    .map_or(Writes::Unknown, |stop| traces::written_apart(self.process, self.paths, other, stop))
            };
            others.into_iter().map(written).fold(Writes::NOTHING, Writes::union)
        })
    }

    pub fn at_stop(&self, lane: Lane<'a>) -> Option<Values<'a>> {
        Some(self.at_stop_index(lane, self.code.index_of(lane.pc())?))
    }

    fn at_stop_index(&self, lane: Lane<'a>, stop: usize) -> Values<'a> {
        self.paths.slicer.values(self.process, lane, Moment { spoiled: self.spoiled(lane), ..Moment::at(stop) })
    }

    pub fn used(&self, address: &sass::Address, lane: Lane<'a>, history: LaneHistory) -> Used<'a> {
        let at = self.paths.slicer.at(self.paths.fault);
        let nodes = at.address(address);
        let values = self.values(lane, history, &nodes);
        let read = |values: &Values<'_>, lost: Option<sass::Register>| {
            address
                .evaluate(|register| if Some(register) == lost { Some(0) } else { values.get(at.register(register)) })
        };
        if let Some(whole) = read(&values, None) {
            return Used { values, nodes, address: PartialAddress::Whole(whole), is_recalled: false };
        }
        let pair = address.base.filter(|base| base.high.is_some());
        let high = || read(&values, Some(pair?.low)).map(PartialAddress::HighHalf);
        let low = || read(&values, pair?.high).map(|sum| PartialAddress::LowHalf(sum as u32));
        let partial = high().or_else(low).unwrap_or(PartialAddress::Nothing);
        let mut recalled = self.values(lane, history, &nodes);
        self.recall(&mut recalled, nodes, lane);
        let is_consistent = |values: &Values<'_>| {
            let mut slices = nodes.into_iter().flat_map(|half| values.slice(half));
            slices.all(|node| {
                values.observer.surviving(node).zip(values.computed(node)).is_none_or(|(held, value)| held == value)
            })
        };
        match read(&recalled, None).filter(|_| is_consistent(&recalled)) {
            Some(whole) => Used { values: recalled, nodes, address: PartialAddress::Whole(whole), is_recalled: true },
            None => Used { values, nodes, address: partial, is_recalled: false },
        }
    }

    /// Finds again what the lane loaded on its way to these nodes, and has overwritten since.
    pub fn recall(&self, values: &mut Values<'_>, nodes: [Node; 2], lane: Lane<'a>) {
        for half in nodes {
            memory::recall(self.process, values, half);
            memory::recall_with(values, half, |load, node, address| self.witnessed(node, load, address, lane));
        }
    }

    /// What another warp of the block got from the same load at the same address.
    fn witnessed(&self, node: Node, load: Load, address: u64, lane: Lane<'a>) -> Option<u32> {
        *self.witnessed.borrow_mut().entry((node, address)).or_insert_with(|| {
            let others = lane.warp.siblings().filter(|warp| warp.error_pc().is_none()).take(WITNESSES);
            others.filter_map(|warp| warp.lanes().find(|other| other.number() == lane.number())).find_map(|other| {
                let values = self.at_stop(other)?;
                values.get(node).filter(|_| values.pair(load.address) == Some(address))
            })
        })
    }
}
