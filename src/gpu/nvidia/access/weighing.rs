//! From the lanes' flaws to a verdict on their warp.

use super::{Case, FaultingAccess};
use crate::diagnose::{AddressFlaw, Caveat, Certainty, PartialAddress, Rule};
use crate::gpu::nvidia::address::Flaw;
use crate::gpu::nvidia::exception::{self, Class};
use crate::gpu::nvidia::guilt::Blame;
use crate::isa::sass::Register;

impl FaultingAccess<'_> {
    /// The verdict where some lanes have bad addresses, and the address that it speaks of.
    pub(super) fn weigh<'p>(&self, cases: &[Case<'_, 'p>]) -> Option<(Blame<'p>, PartialAddress)> {
        let bad = cases.iter().filter_map(|case| Some((case, case.flaw.as_ref()?)));
        let (mut sure, unsure): (Vec<_>, Vec<_>) = bad.partition(|(case, _)| self.surely_ran(case));
        // An address that is certainly bad explains the fault, so those that only look bad may be good.
        let has_proof = sure.iter().any(|(_, flaw)| flaw.proven);
        let doubtful = sure.extract_if(.., |(_, flaw)| has_proof && !flaw.proven).count();
        let (chosen, certainty) = match &unsure[..] {
            _ if !sure.is_empty() => {
                (&sure, if has_proof && !sure[0].0.used.is_recalled { Certainty::Proven } else { Certainty::Inferred })
            }
            [] => return None,
            [(_, flaw)] if self.leaves_no_other(cases, flaw) => (&unsure, Certainty::Inferred),
            // A lane that did not run the instruction holds any value at all, so a bad one is no evidence.
            _ => {
                let suspects = cases.iter().map(|case| case.lane).collect();
                return Some((
                    Blame::new(suspects, Certainty::Unknown, Rule::UnknownWhichRan),
                    PartialAddress::Nothing,
                ));
            }
        };
        let (Case { used, .. }, flaw) = chosen[0];
        let rule = Rule::BadAddress { flaw: flaw.why.clone(), several: chosen.len() > 1 };
        let mut blame = Blame::new(chosen.iter().map(|(case, _)| case.lane).collect(), certainty, rule);
        let caveats = [
            matches!(used.address, PartialAddress::HighHalf(_)).then_some(Caveat::LowHalfOverwritten),
            matches!(used.address, PartialAddress::LowHalf(_)).then_some(Caveat::HighHalfOverwritten),
            used.is_recalled.then_some(Caveat::Recalled),
            // A proof holds for any turn, but how far the address is from its allocation does not.
            (!self.is_same_turn() && (!flaw.proven || flaw.why == AddressFlaw::OutsideAllocation))
                .then_some(Caveat::MayBeLaterTurn),
            (doubtful > 0).then_some(Caveat::OthersMayBeBad(doubtful)),
            (!sure.is_empty() && !unsure.is_empty()).then_some(Caveat::OthersMayNotHaveRun(unsure.len())),
        ];
        blame.evidence.caveats.extend(caveats.into_iter().flatten());
        blame.address = used.address.whole();
        Some((blame, used.address))
    }

    /// Whether the one lane with this flaw must have run the instruction, since no other can have faulted.
    fn leaves_no_other(&self, cases: &[Case<'_, '_>], flaw: &Flaw) -> bool {
        let mut others = cases.iter().filter(|case| case.flaw.is_none()).map(|case| case.used.address);
        match exception::describe(self.exception).0 {
            _ if exception::is_unmapped(self.exception) => flaw.why.is_by_elimination() || cases.len() == 1,
            Class::Misaligned => others.all(|used| used.low_half().is_some()),
            _ => others.all(|used| used.range().is_some()),
        }
    }

    pub(super) fn without_flaw<'p>(&self, cases: &[Case<'_, 'p>], all_present: bool) -> (Blame<'p>, PartialAddress) {
        let all: Vec<_> = cases.iter().map(|case| case.lane).collect();
        let sure: Vec<_> = cases.iter().filter(|case| self.surely_ran(case)).map(|case| case.lane).collect();
        let (first, every) = (cases[0].used.address, |holds: &dyn Fn(PartialAddress) -> bool| {
            cases.iter().all(|case| holds(case.used.address))
        });
        let same_in_all = match self.access.address.base {
            None => Some(Certainty::Proven),
            Some(_) => ((self.is_same_turn() || self.overflows_stack())
                && first.whole().is_some()
                && every(&|used| used == first))
            .then_some(Certainty::Inferred),
        };
        let found = Blame::of_only_lane(&all).or_else(|| {
            let certainty = same_in_all.filter(|_| !sure.is_empty())?;
            Some(Blame::new(sure, certainty, Rule::SameAddressInAll))
        });
        if let Some(mut blame) = found.filter(|_| all_present || self.access.address.base.is_none()) {
            // After another turn of a loop, the registers hold another address.
            let used = if self.is_same_turn() { first } else { PartialAddress::Nothing };
            blame.address = used.whole();
            return (blame, used);
        }
        let own_writes = self.operands.paths.instruction().writes;
        let is_overwritten =
            |&register: &Register| cases.iter().any(|case| case.history.since.union(own_writes).may_write(register));
        let overwritten: Vec<_> =
            self.access.address.registers().filter(is_overwritten).map(|register| register.to_string()).collect();
        let why = if every(&|used| used.whole().is_some()) {
            Rule::NoAddressStandsOut
        } else if overwritten.is_empty() {
            Rule::AddressRegistersMissing
        } else if every(&|used| used == PartialAddress::Nothing) {
            Rule::AddressOverwritten(overwritten)
        } else {
            Rule::AddressPartlyOverwritten
        };
        let is_shared =
            self.is_same_turn() && matches!(first, PartialAddress::HighHalf(_)) && every(&|used| used == first);
        (Blame::new(all, Certainty::Unknown, why), if is_shared { first } else { PartialAddress::Nothing })
    }
}
