//! What became of each access that a lane has made: its address, and whether anything is mapped there.

use std::collections::BTreeSet;

use super::dataflow::{At, Slicer, WaveState, argument_pointer};
use crate::address::Address;
use crate::diagnose::address::{AddressMap, Base, Zone};
use crate::diagnose::dataflow::{Load, Node, Op, Values};
use crate::dump::amdgpu::Lane;
use crate::isa::amdgcn::instruction::{Access, AccessKind, Effect};
use crate::process::Process;

/// The most that HIP passes to a kernel.
const ARGUMENT_BYTES: u64 = 4096;

/// An access that the waves have made on their way to the stop.
pub struct Site {
    pub index: usize,
    pub access: Access,
    pub address: [Node; 2],
    is_active: Node,
    /// What the address is computed from.
    leaves: Vec<Node>,
    /// The loads that it rests on, in this turn of a loop or an earlier one.
    loads: BTreeSet<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// The lane was inactive, or its address is in device memory or among the kernel's arguments.
    Harmless,
    /// The lane used this address, where the process has no mapping.
    Unmapped(u64),
    /// It used this address, and the dump does not tell whether the GPU could reach it.
    InDoubt(u64),
    Unknown,
}

pub struct Examiner<'a> {
    pub process: &'a Process,
    pub map: AddressMap<'a>,
    /// In the order in which they ran.
    pub sites: Vec<Site>,
}

pub struct LaneUses<'a> {
    pub lane: Lane<'a>,
    pub values: Values<'a>,
    /// One for each site.
    pub uses: Vec<Use>,
    /// The first site whose address needed a value to be read from memory again.
    pub recalled_from: Option<usize>,
}

impl Site {
    fn new(slicer: &Slicer<'_>, index: usize) -> Option<Self> {
        let Effect::Access(access) = slicer.ssa.machine.code[index].effect else { return None };
        let (at, graph) = (At::new(&slicer.ssa, index), &slicer.ssa.graph);
        let address = at.address(&access);
        let behind = |through_merges: bool| {
            let (mut found, mut pending) = (BTreeSet::from(address), address.to_vec());
            while let Some(node) = pending.pop() {
                let inputs = match graph.op(node) {
                    Op::Select([_, yes, no]) => vec![yes, no],
                    Op::Merge { .. } if through_merges => slicer.ssa.merged_values(node),
                    op => op.operands().to_vec(),
                };
                pending.extend(inputs.into_iter().filter(|&input| found.insert(input)));
            }
            found.into_iter()
        };
        let is_leaf = |&node: &Node| matches!(graph.op(node), Op::Loaded(_) | Op::Merge { .. } | Op::Opaque { .. });
        let loads =
            behind(true).filter_map(|node| if let Op::Loaded(load) = graph.op(node) { Some(load.at) } else { None });
        Some(Self {
            index,
            access,
            address,
            is_active: at.is_active(),
            leaves: behind(false).filter(is_leaf).collect(),
            loads: loads.collect(),
        })
    }

    fn reads_argument(&self, values: &Values<'_>) -> bool {
        let Some(base) = Base::of(values, self.address[1]) else { return false };
        let offset = values.pair(self.address).zip(base.value).map(|(address, base)| address.wrapping_sub(base));
        base.nodes == argument_pointer(values.graph) && offset.is_none_or(|offset| offset < ARGUMENT_BYTES)
    }
}

impl<'a> Examiner<'a> {
    pub fn new(process: &'a Process, slicer: &Slicer<'_>, code: Address) -> Self {
        let files = process.host.iter().flat_map(|core| &core.files);
        let device =
            files.filter(|file| file.path.starts_with("/dev/dri")).map(|file| file.range.start.0..file.range.end.0);
        let made = slicer.passed(|instruction| matches!(instruction.effect, Effect::Access(_)));
        let sites = made.into_iter().filter_map(|index| Site::new(slicer, index)).collect();
        Self { process, map: AddressMap::new(process, code, device.collect(), Vec::new()), sites }
    }

    /// `None` if the lane's registers contradict the code.
    pub fn examine<'w>(&self, wave: &'w WaveState<'w>, lane: Lane<'w>) -> Option<LaneUses<'w>> {
        let mut found = LaneUses { lane, values: wave.values(lane), uses: Vec::new(), recalled_from: None };
        // The loads that have not faulted. What rests on any other may be only the consequence of a fault.
        let mut sound = BTreeSet::new();
        for site in &self.sites {
            let is_active = found.values.get(site.is_active);
            let outcome = match is_active {
                Some(0) if !site.access.is_scalar => Use::Harmless,
                _ if site.reads_argument(&found.values) => Use::Harmless,
                _ if !site.loads.is_subset(&sound) => Use::Unknown,
                _ => self
                    .address(site, &mut found)
                    .map_or(Use::Unknown, |address| self.judge(lane, site.access, address)),
            };
            sound.extend((outcome == Use::Harmless).then_some(site.index));
            found.uses.push(if outcome == Use::Harmless || is_active == Some(1) { outcome } else { Use::Unknown });
        }
        (!wave.refutes(lane, &found.values)).then_some(found)
    }

    fn address(&self, site: &Site, found: &mut LaneUses<'_>) -> Option<u64> {
        let values = &mut found.values;
        if let Some(address) = values.pair(site.address) {
            return Some(address);
        }
        // A low half that is solved from its sum gives the carry, and then the high half can be solved too.
        let solved: Vec<_> = site.leaves.iter().filter_map(|&leaf| Some((leaf, values.get(leaf)?))).collect();
        solved.into_iter().for_each(|(leaf, value)| values.assume(leaf, value));
        // A later store may have changed what was loaded, which the address's high half would mostly show.
        let is_last = self.sites.last().is_some_and(|last| last.index == site.index);
        if values.pair(site.address).is_none() && (is_last || values.get(site.address[1]).is_some()) {
            let recalled: Vec<_> =
                site.leaves.iter().filter_map(|&leaf| Some((leaf, self.recall(values, leaf)?))).collect();
            found.recalled_from = found.recalled_from.or((!recalled.is_empty()).then_some(found.uses.len()));
            recalled.into_iter().for_each(|(leaf, value)| values.assume(leaf, value));
        }
        values.pair(site.address)
    }

    fn recall(&self, values: &Values<'_>, leaf: Node) -> Option<u32> {
        let Op::Loaded(Load { address, width: 4.., word, .. }) = values.graph.op(leaf) else { return None };
        let address = values.pair(address).filter(|_| values.get(leaf).is_none())?;
        self.process.read_u32(Address(address).plus(4 * u64::from(word)))
    }

    fn judge(&self, lane: Lane<'_>, access: Access, address: u64) -> Use {
        let device = lane.device();
        match self.map.zone(address..=address.saturating_add(u64::from(access.width) - 1)) {
            _ if device.shared_aperture.contains(&address) || device.private_aperture.contains(&address) => {
                Use::Unknown
            }
            // Parts of a code object are read-only.
            Zone::Mapped if access.kind != AccessKind::Load && self.process.image_at(Address(address)).is_some() => {
                Use::Unknown
            }
            Zone::Mapped => Use::Harmless,
            Zone::Unmapped if self.process.bytes_from(Address(address)).is_none() => Use::Unmapped(address),
            _ => Use::InDoubt(address),
        }
    }
}
