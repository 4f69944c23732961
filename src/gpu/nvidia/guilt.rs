//! Who is to blame for a fault, and on what evidence.

use crate::diagnose::{Access, BulkCopy, Certainty, Evidence, PartialAddress, Rule, Why};
use crate::dump::nvidia::Lane;

pub struct Blame<'p> {
    /// The guilty lanes, or if `certainty` is unknown, those among which a guilty one is.
    pub lanes: Vec<Lane<'p>>,
    /// So many suspects at the front are there on a hunch.
    pub oddest: usize,
    pub certainty: Certainty,
    pub evidence: Evidence,
    pub access: Option<Access>,
    pub address: Option<u64>,
    /// Where `certainty` is unknown, what is left of the suspects' addresses.
    pub addresses: Vec<(Lane<'p>, PartialAddress)>,
    /// The instruction is in a loop, which they may have gone round since.
    pub may_be_later_turn: bool,
    pub why: Option<Why>,
    pub copy: Option<BulkCopy>,
}

impl<'p> Blame<'p> {
    pub fn new(lanes: Vec<Lane<'p>>, certainty: Certainty, rule: Rule) -> Self {
        let (oddest, access, address, addresses, may_be_later_turn, why, copy) = Default::default();
        Self {
            lanes,
            oddest,
            certainty,
            evidence: rule.into(),
            access,
            address,
            addresses,
            may_be_later_turn,
            why,
            copy,
        }
    }

    /// Blames a lane for being the only one that can have faulted.
    pub fn of_only_lane(lanes: &[Lane<'p>]) -> Option<Self> {
        let &[lane] = lanes else { return None };
        Some(match lane.warp.exited() {
            0 => Self::new(vec![lane], Certainty::Proven, Rule::OnlyLaneThatRan),
            _ => Self::new(vec![lane], Certainty::Inferred, Rule::OnlyRemainingLane),
        })
    }

    /// Adds another warp's lanes. The evidence stays that of the first.
    pub fn join(mut self, next: Self) -> Self {
        self.lanes.extend(next.lanes);
        self.addresses.extend(next.addresses);
        if let (Some(own), Some(other)) = (&mut self.why, next.why) {
            own.learn_from(other);
        }
        self.certainty = if self.certainty == next.certainty { self.certainty } else { Certainty::Inferred };
        self
    }
}
