//! The registers in an `fxsave` or `xsave` area, as cores and signal frames hold them.

use std::ops::Range;

use crate::address::Address;
use crate::bytes::Fields;
use crate::isa::{ReadMemory, Registers};

pub const X87_REGISTERS: Range<u64> = 33..41;
pub(super) const XMM0: u64 = 17;
pub(super) const XMM16: u64 = 67;
const MM0: u64 = 41;
pub(super) const K0: u64 = 118;

// The numbers of an `xsave` area's components.
const YMM_HALVES: u32 = 2;
const MPX_BOUNDS: u32 = 3;
const MASKS: u32 = 5;
const ZMM_HALVES: u32 = 6;
const HIGH_ZMM: u32 = 7;
const AMX_TILES: u32 = 17;

// Offsets in the area.
const XMM: Range<usize> = 160..416;
/// Linux's own bytes. In a core they start with the components that are enabled.
const SOFTWARE: usize = 464;
const IN_USE: usize = 512;
const YMM: usize = 576;

/// Where the AVX-512 components are, which differs by processor.
#[derive(Clone, Copy)]
pub struct Layout {
    masks: usize,
    zmm_halves: usize,
    high_zmm: usize,
}

impl Layout {
    const INTEL: Self = Self { masks: 1088, zmm_halves: 1152, high_zmm: 1664 };
    const AMD: Self = Self { masks: 832, zmm_halves: 896, high_zmm: 1408 };

    /// From `NT_X86_XSAVE_LAYOUT`, which has a number, a size, an offset and flags for each component.
    pub fn stated(note: &[u8]) -> Option<Self> {
        let offset = |component: u32| {
            Some(note.chunks_exact(16).find(|entry| entry.u32_at(0) == Some(component))?.u32_at(8)? as usize)
        };
        Some(Self { masks: offset(MASKS)?, zmm_halves: offset(ZMM_HALVES)?, high_zmm: offset(HIGH_ZMM)? })
    }

    /// Of an area that the kernel wrote. Protection keys and AMX can follow the last vector register.
    pub fn by_size(xsave: &[u8]) -> Option<Self> {
        match xsave.len() {
            2432 | 2440 => Some(Self::AMD),
            2688 | 2696 | 2816 | 11008 => Some(Self::INTEL),
            _ => None,
        }
    }

    /// GDB before 14 gives AMD's registers an area of Intel's size, and loses some. So that size proves nothing
    /// unless a component is one that only Intel has, or the protection keys are where Intel puts them.
    pub fn written_by_debugger(xsave: &[u8]) -> Option<Self> {
        const DEFAULT_KEYS: u32 = 0x5555_5554;
        let is_intel = xsave.u64_at(SOFTWARE)? & (1 << MPX_BOUNDS | 1 << AMX_TILES) != 0
            || xsave.u32_at(2688) == Some(DEFAULT_KEYS);
        Self::by_size(xsave).filter(|_| is_intel || xsave.len() < 2688)
    }
}

/// Adds the x87, MMX and SSE registers of an `fxsave` area.
pub fn add_float_registers(registers: &mut Registers, fxsave: &[u8]) {
    let stack = fxsave.get(32..160).unwrap_or_default();
    registers.set_run(X87_REGISTERS.start, stack, 16);
    // MMX numbers the same registers from a fixed place, and x87 from the top of its stack.
    let top = u64::from(fxsave.u16_at(2).unwrap_or(0) >> 11 & 7);
    for (depth, register) in (0..).zip(stack.chunks_exact(16)) {
        registers.set_run(MM0 + (top + depth) % 8, &register[..8], 8);
    }
    registers.set_run(XMM0, fxsave.get(XMM).unwrap_or_default(), 16);
}

/// Adds what AVX and AVX-512 keep in an `xsave` area. The latter needs a `layout`.
pub fn add_vector_registers(registers: &mut Registers, xsave: &[u8], layout: Option<Layout>) -> Option<()> {
    add_components(registers, xsave, xsave.u64_at(SOFTWARE)?, layout)
}

/// Adds the registers that a signal frame keeps at `area`.
pub(super) fn add_from_signal_frame(registers: &mut Registers, area: Address, read: ReadMemory<'_>) -> Option<()> {
    const IS_XSAVE: u32 = 0x4650_5853;
    let mut fxsave = [0; 512];
    read(area, &mut fxsave).then(|| add_float_registers(registers, &fxsave))?;
    let size =
        u16::try_from(fxsave.u32_at(SOFTWARE + 16)?).ok().filter(|_| fxsave.u32_at(SOFTWARE) == Some(IS_XSAVE))?;
    let mut xsave = vec![0; size.into()];
    read(area, &mut xsave).then_some(())?;
    add_components(registers, &xsave, fxsave.u64_at(SOFTWARE + 8)?, Layout::by_size(&xsave))
}

fn add_components(registers: &mut Registers, xsave: &[u8], enabled: u64, layout: Option<Layout>) -> Option<()> {
    static ZEROS: [u8; 1024] = [0; 1024];
    let in_use = xsave.u64_at(IN_USE)?;
    // The processor does not write a component that holds only zeros.
    let component = |number: u32, offset: Option<usize>, size: usize| {
        let stored = xsave.get(offset?..)?.get(..size).filter(|_| (enabled | in_use) >> number & 1 == 1)?;
        Some(if in_use >> number & 1 == 1 { stored } else { &ZEROS[..size] })
    };
    let (xmm, ymm) = (xsave.get(XMM)?, component(YMM_HALVES, Some(YMM), 16 * 16)?);
    let zmm = component(ZMM_HALVES, layout.map(|layout| layout.zmm_halves), 16 * 32);
    for index in 0..16 {
        let top = zmm.map_or(&[][..], |zmm| &zmm[index * 32..][..32]);
        let whole = [&xmm[index * 16..][..16], &ymm[index * 16..][..16], top].concat();
        registers.set_run(XMM0 + index as u64, &whole, whole.len());
    }
    registers.set_run(XMM16, component(HIGH_ZMM, layout.map(|layout| layout.high_zmm), 16 * 64)?, 64);
    registers.set_run(K0, component(MASKS, layout.map(|layout| layout.masks), 8 * 8)?, 8);
    Some(())
}
