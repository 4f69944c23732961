//! A TMA or bulk copy that faulted. The GPU records the copy's own instruction, though the warp has long gone on.

mod issuer;
mod reading;

use super::cause::earlier_block_finished;
use super::dataflow::LaneHistory;
use super::exception::{self, Class};
use super::guilt::Blame;
use super::operand::Operands;
use crate::address::Space;
use crate::diagnose::address::{AddressMap, BadAddress, Circumstances, Derivation, Expression, Mistake, Origin};
use crate::diagnose::{Access, AccessKind, Caveat, Certainty, PartialAddress};
use crate::dump::nvidia::Lane;
use crate::isa::sass;
use reading::{Reading, UNIT};

/// `ran` has the lanes that came to the instruction, or may have. There is at least one.
pub fn blame<'a, 'p: 'a>(
    operands: &Operands<'a>,
    map: &AddressMap<'_>,
    copy: sass::BulkCopy,
    exception: u32,
    ran: &[(Lane<'p>, LaneHistory)],
) -> Blame<'p> {
    let mut blame = issuer::find(operands, ran);
    let &(lane, history) = ran.iter().find(|found| found.0.number() == blame.lanes[0].number()).unwrap_or(&ran[0]);
    let Reading { mut copy, footprint, derivation, is_steady } = reading::read(operands, copy, lane, history);
    let origin = copy
        .tensor
        .as_ref()
        .map(|tensor| (tensor.base, Origin::Descriptor))
        .or_else(|| derivation.as_ref()?.base.clone());
    let base = origin.as_ref().map(|origin| origin.0);
    let is_misaligned = exception::describe(exception).0 == Class::Misaligned;
    let is_global = exception::is_unmapped(exception) || exception == exception::WRONG_SPACE;
    copy.faulted_in_shared = !is_global && !is_misaligned;
    let address = footprint.and_then(|footprint| match *footprint.range.start() {
        first if is_misaligned => Some(first).filter(|first| !first.is_multiple_of(UNIT.into())),
        first => Some(footprint.surest_address(base.is_some_and(|base| first < base))).filter(|_| is_global),
    });
    let is_bad = |&address: &u64| is_steady || base.is_some_and(|base| map.is_out_of_reach(base, address));
    blame.address = address.filter(|address| blame.certainty != Certainty::Unknown && is_bad(address));
    blame.evidence.caveats.extend((copy.may_be_later && blame.address.is_some()).then_some(Caveat::MayBeLaterTurn));
    blame.access = Some(Access {
        kind: if copy.writes_global { AccessKind::BulkStore } else { AccessKind::BulkLoad },
        width: copy.bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(0),
        space: Space::Generic,
        address: blame.address.map_or(PartialAddress::Nothing, PartialAddress::Whole),
    });
    blame.why = blame.address.map(|address| {
        let offset = Expression::Number((address.wrapping_sub(base.unwrap_or(0)) as i64).into(), Origin::Computed);
        let derivation = derivation.unwrap_or(Derivation { base: origin, offset, wrap: None });
        if is_misaligned {
            return (
                BadAddress { mistake: Mistake::Misaligned { width: UNIT }, address, derivation },
                Certainty::Proven,
            )
                .into();
        }
        let is_for_all_blocks = matches!(derivation.base, Some((_, Origin::Argument(_) | Origin::Descriptor)));
        let is_overstated =
            copy.tensor.as_ref().is_some_and(|tensor| map.is_out_of_reach(tensor.base, tensor.last_byte()));
        let is_too_short = is_overstated || is_for_all_blocks && earlier_block_finished(lane.warp);
        BadAddress::unmapped(address, derivation, map, Circumstances { base_faulted: false, is_too_short }).into()
    });
    blame.copy = Some(copy);
    blame
}
