//! Walks the control stack of a context save area, which says where each wave's record is.

use super::layout::{Allocation, Layout, bit};
use super::read_words;
use crate::address::Address;
use crate::bytes::Fields;
use crate::isa::ReadMemory;
use crate::isa::amdgcn::Generation;

/// Real ones are a few tens of kilobytes.
const CONTROL_STACK_SIZE: u32 = 1 << 20;
const TTMPS_SIZE: u64 = 64;

/// Where one wave's registers were saved.
#[derive(Clone, Copy)]
pub struct Record {
    pub word: u32,
    pub allocation: Allocation,
    /// Its workgroup's, which lies in the record of the first wave.
    pub lds: Option<Address>,
    pub ttmps: Address,
    pub hardware: Address,
    pub scalars: Address,
    pub accumulators: Address,
    pub vectors: Address,
}

#[derive(Default)]
pub struct SaveArea {
    pub records: Vec<Record>,
    pub stack_size: usize,
    /// What is inconsistent. The records may then include some that are no waves.
    pub damage: Option<&'static str>,
}

/// `None` if the area is not in the dump.
pub fn read(layout: &Layout, base: Address, read: ReadMemory<'_>) -> Option<SaveArea> {
    let mut header = [0; 16];
    if !read(base, &mut header) {
        return None;
    }
    let [stack_offset, stack_size] = [header.u32_at(0)?, header.u32_at(4)?];
    let [data_end, data_size] = [header.u32_at(8)?, header.u32_at(12)?];
    let mut area = SaveArea::default();
    if stack_size == 0 {
        return Some(area);
    }
    let data_start = data_end.saturating_sub(data_size);
    let room = data_start.checked_sub(stack_offset).filter(|&room| room > 0);
    if room != Some(stack_size) || stack_size % 4 != 0 || stack_size > CONTROL_STACK_SIZE {
        area.damage = Some("its header contradicts itself");
    }
    area.stack_size = stack_size.min(room.unwrap_or(stack_size)).min(CONTROL_STACK_SIZE) as usize;
    let mut stack = vec![0; area.stack_size];
    if !read(base.plus(stack_offset.into()), &mut stack) {
        return area.damage.is_some().then_some(area);
    }
    let words = stack.chunks_exact(4).filter_map(|word| word.u32_at(0));
    let damage = area.walk(layout, words, base, data_start.into(), data_end.into()).err();
    area.damage = area.damage.or(damage);
    Some(area)
}

/// The size of one die's part, by the headers. Each gives the distance to the end of the last part.
pub fn size_for_die(base: Address, dies: u32, read: ReadMemory<'_>) -> Option<u32> {
    let distance = |part: Address| read_words(part.plus(16), read).map(|[distance]| distance);
    let size = distance(base).filter(|&whole| dies > 1 && whole >= dies && whole.is_multiple_of(dies))? / dies;
    (distance(base.plus(size.into()))? == size * (dies - 1)).then_some(size)
}

impl SaveArea {
    /// Records are stacked downward from `top`, and must end exactly at `bottom`.
    fn walk(
        &mut self,
        layout: &Layout,
        words: impl Iterator<Item = u32>,
        base: Address,
        bottom: u64,
        mut top: u64,
    ) -> Result<(), &'static str> {
        let is_gfx9 = layout.generation == Generation::Gfx9;
        // The stack starts with two words of commands for the hardware.
        let mut words = words.skip(2);
        let (mut state, mut lds) = (None, None);
        while let Some(word) = words.next() {
            if bit(word, 30) {
                continue;
            }
            if bit(word, 31) {
                state = layout.allocation(word);
                if !is_gfx9 {
                    words.next();
                }
                continue;
            }
            let allocation = state.ok_or("a wave comes without a valid state word")?;
            let mut block = |size: u64| -> Result<Address, &str> {
                top = top.checked_sub(size).filter(|&top| top >= bottom).ok_or("it lists more than was saved")?;
                Ok(base.plus(top))
            };
            block(if is_gfx9 { 64 } else { 0 })?;
            if bit(word, layout.first_bit) {
                lds = Some(block(allocation.lds_size.into())?);
            }
            let own_ttmps = block(if layout.ttmps_among_scalars { 0 } else { TTMPS_SIZE })?;
            let hardware = block(layout.hardware_block_size.into())?;
            self.records.push(Record {
                word,
                allocation,
                lds,
                ttmps: if layout.ttmps_among_scalars { hardware.minus(TTMPS_SIZE) } else { own_ttmps },
                hardware,
                scalars: block(u64::from(allocation.scalar_slots) * 4)?,
                accumulators: block(allocation.extra_size.into())?,
                vectors: block(u64::from(allocation.vectors * allocation.lanes) * 4)?,
            });
            lds = lds.filter(|_| !bit(word, layout.last_bit));
        }
        if top == bottom { Ok(()) } else { Err("it lists less than was saved") }
    }
}
