//! What the faulting instruction returned to each lane, and which memory that shows to be mapped.

use super::{FaultingAccess, Lanes};
use crate::diagnose::dataflow::{Load, Node, Op};
use crate::dump::nvidia::Lane;
use crate::gpu::nvidia::dataflow::{LaneHistory, Ran};
use crate::gpu::nvidia::exception;

impl<'a> FaultingAccess<'a> {
    /// What the load has left in the lane's registers, as far as they still hold it: whether it is all zeros.
    fn got_zeros(&self, lane: Lane<'_>, history: LaneHistory) -> Option<bool> {
        let first = self
            .access
            .result
            .or(self.access.old_value)
            .filter(|_| exception::is_unmapped(self.exception) && self.is_same_turn())?;
        let registers = (0..self.access.width.div_ceil(4) as u8).map(|word| first.plus(word));
        let words = registers
            .filter(|&register| !history.since.may_write(register))
            .filter_map(|register| lane.register(register));
        words.map(|word| word == 0).reduce(|all, next| all && next)
    }

    /// A load or an atomic gives zeros to the lanes whose address is not mapped, and their data to the others.
    pub(super) fn served(&self, lanes: &Lanes<'_>) -> Vec<bool> {
        let zeros: Vec<_> = lanes.iter().map(|&(lane, history)| self.got_zeros(lane, history)).collect();
        let has_result = zeros.contains(&Some(true));
        zeros.into_iter().map(|zeros| has_result && zeros == Some(false)).collect()
    }

    /// Those of the lanes that were served, and those of the loads that the first lane's address was made from.
    pub(super) fn addresses_read(&self, lanes: &Lanes<'a>) -> Vec<u64> {
        let sure = lanes.iter().zip(self.served(lanes)).filter(|((_, history), _)| history.ran == Ran::Yes);
        let mut read = Vec::new();
        for (position, (&(lane, history), served)) in
            sure.enumerate().filter(|&(position, (_, served))| served || position == 0)
        {
            let used = self.operands.used(&self.access.address, lane, history);
            read.extend(used.address.whole().filter(|_| served && !used.is_recalled));
            for node in used.values.slice(used.nodes[0]).into_iter().filter(|_| position == 0) {
                if let Op::Loaded(Load { address, is_global: true, at, .. }) = used.values.graph.op(node)
                    && self.operands.paths.slicer.at(at).enabled() == Node::ONE
                    && used.values.get(node).is_some_and(|word| word != 0)
                {
                    read.extend(used.values.pair(address));
                }
            }
        }
        read
    }
}
