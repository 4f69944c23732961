//! The table of what differs between GPUs in a save area.

use crate::isa::amdgcn::Generation;

/// Bits `high` down to `low` of a word.
#[derive(Clone, Copy)]
pub struct Bits(pub u32, pub u32);

impl Bits {
    pub fn of(self, word: u32) -> u32 {
        let Self(high, low) = self;
        word >> low & u32::MAX >> (31 - high + low)
    }
}

pub fn bit(word: u32, index: u32) -> bool {
    word >> index & 1 != 0
}

/// How a state word counts vector registers.
#[derive(Clone, Copy)]
pub enum Vectors {
    Plain,
    /// There are as many accumulators again.
    Doubled,
    /// One file is split between the two kinds.
    Split,
    /// Either wave size, and registers that both halves of a wave64 share.
    WithShared,
    /// Wave32 only, in blocks of 16.
    Wide,
}

/// Which trap temporaries hold a wave's place in its dispatch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Temporaries {
    Classic,
    Gfx94,
    Gfx12,
}

/// Where the trap handler keeps the PC of a wave that it has moved to a stub.
#[derive(Clone, Copy)]
pub struct Parking {
    pub low_ttmp: usize,
    pub since_abi: u32,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub generation: Generation,

    // In a state word.
    pub vectors: Vectors,
    pub lds_blocks: Bits,
    pub lds_block_size: u32,
    /// Set where a workgroup owns all the LDS of its processor.
    pub whole_lds_bit: Option<u32>,

    // In a wave word.
    pub scratch_slot: Bits,
    pub engine: Bits,
    pub scratch_bit: u32,
    pub first_bit: u32,
    pub last_bit: u32,

    // In a wave's record.
    pub hardware_block_size: u32,
    /// The trap temporaries end the scalar block, and have none of their own.
    pub ttmps_among_scalars: bool,
    pub temporaries: Temporaries,
    /// Workgroups can be launched in clusters, and ttmp6 then says where in its cluster one is.
    pub clusters: bool,
    /// The trap temporary, and its bits.
    pub trap_id: (usize, Bits),
    pub parking: Option<Parking>,
    /// Masks of the exception register.
    pub single_step: u32,
    pub wave_boundary: u32,

    // Private memory.
    /// The bits of `compute_tmpring_size` that count blocks per wave.
    pub scratch_blocks: Bits,
    pub scratch_block_size: u32,
    /// The hardware sets FLAT_SCRATCH, and stack pointers count bytes per lane rather than per wave.
    pub flat_scratch: bool,
    /// A pointer to private memory holds its lane and its wave's scratch address, not just an offset.
    pub global_scratch: bool,
}

const GFX900: Layout = Layout {
    generation: Generation::Gfx9,
    vectors: Vectors::Plain,
    lds_blocks: Bits(17, 9),
    lds_block_size: 512,
    whole_lds_bit: None,
    scratch_slot: Bits(8, 0),
    engine: Bits(12, 11),
    scratch_bit: 15,
    first_bit: 17,
    last_bit: 16,
    hardware_block_size: 64,
    ttmps_among_scalars: false,
    temporaries: Temporaries::Classic,
    clusters: false,
    trap_id: (6, Bits(28, 25)),
    parking: Some(Parking { low_ttmp: 7, since_abi: 0 }),
    single_step: 0,
    wave_boundary: 0,
    scratch_blocks: Bits(24, 12),
    scratch_block_size: 1024,
    flat_scratch: false,
    global_scratch: false,
};

const GFX908: Layout = Layout { vectors: Vectors::Doubled, engine: Bits(13, 11), ..GFX900 };

const GFX90A: Layout = Layout { vectors: Vectors::Split, lds_blocks: Bits(16, 9), engine: Bits(11, 9), ..GFX900 };

const GFX942: Layout = Layout {
    engine: Bits(10, 9),
    temporaries: Temporaries::Gfx94,
    parking: None,
    single_step: 1 << 25,
    wave_boundary: 0b11 << 23,
    flat_scratch: true,
    ..GFX90A
};

const GFX950: Layout = Layout { lds_block_size: 1280, ..GFX942 };

const GFX1010: Layout = Layout {
    generation: Generation::Gfx10,
    vectors: Vectors::WithShared,
    lds_blocks: Bits(17, 10),
    scratch_slot: Bits(9, 0),
    engine: Bits(25, 24),
    scratch_bit: 11,
    first_bit: 12,
    last_bit: 29,
    ..GFX900
};

const GFX1030: Layout = Layout { parking: None, ..GFX1010 };

const GFX1100: Layout = Layout {
    generation: Generation::Gfx11,
    engine: Bits(26, 24),
    parking: Some(Parking { low_ttmp: 7, since_abi: 9 }),
    single_step: 1 << 20,
    wave_boundary: 0b11 << 17,
    scratch_blocks: Bits(26, 12),
    scratch_block_size: 256,
    flat_scratch: true,
    ..GFX1010
};

const GFX1200: Layout = Layout {
    generation: Generation::Gfx12,
    whole_lds_bit: Some(6),
    temporaries: Temporaries::Gfx12,
    parking: Some(Parking { low_ttmp: 10, since_abi: 0 }),
    single_step: 1 << 11,
    wave_boundary: 0b11 << 8,
    scratch_blocks: Bits(29, 12),
    ..GFX1100
};

const GFX1250: Layout = Layout {
    vectors: Vectors::Wide,
    lds_blocks: Bits(18, 10),
    lds_block_size: 1024,
    whole_lds_bit: None,
    last_bit: 13,
    hardware_block_size: 512,
    ttmps_among_scalars: true,
    clusters: true,
    trap_id: (11, Bits(31, 28)),
    parking: None,
    global_scratch: true,
    ..GFX1200
};

/// What a state word says of the waves that follow it.
#[derive(Clone, Copy)]
pub struct Allocation {
    pub lanes: u32,
    pub vectors: u32,
    pub accumulators: u32,
    /// Of the block between the vector and the scalar registers.
    pub extra_size: u32,
    pub scalar_slots: u32,
    pub lds_size: u32,
}

impl Layout {
    pub fn of(target: u32) -> Option<&'static Self> {
        Some(match target {
            90_000 | 90_002 | 90_004 | 90_006 | 90_009 | 90_012 => &GFX900,
            90_008 => &GFX908,
            90_010 => &GFX90A,
            90_400..=90_402 => &GFX942,
            90_500 => &GFX950,
            100_100..=100_103 => &GFX1010,
            100_300..=100_306 => &GFX1030,
            110_000..=110_003 | 110_500..=110_503 => &GFX1100,
            120_000 | 120_001 => &GFX1200,
            120_500 | 120_501 => &GFX1250,
            _ => return None,
        })
    }

    /// How many vector registers code can name. A wave may be given a few more.
    pub fn most_vectors(&self) -> u32 {
        if matches!(self.vectors, Vectors::Wide) { 1024 } else { 256 }
    }

    pub fn allocation(&self, state: u32) -> Option<Allocation> {
        let blocks = Bits(5, 0).of(state) + 1;
        let (lanes, vectors, accumulators, shared) = match self.vectors {
            Vectors::Plain => (64, blocks * 4, 0, 0),
            Vectors::Doubled => (64, blocks * 4, blocks * 4, 0),
            Vectors::Split => {
                let vectors = (Bits(29, 24).of(state) + 1) * 4;
                (64, vectors, (blocks * 8).checked_sub(vectors)?, 0)
            }
            Vectors::WithShared => {
                let lanes = if bit(state, 24) { 32 } else { 64 };
                (lanes, blocks * 256 / lanes, 0, Bits(29, 26).of(state) * 8)
            }
            Vectors::Wide => (32, blocks * 16, 0, 0),
        };
        let whole_lds = self.whole_lds_bit.is_some_and(|index| bit(state, index));
        Some(Allocation {
            lanes,
            vectors,
            accumulators,
            extra_size: accumulators * 256 + shared * 128,
            scalar_slots: if self.generation == Generation::Gfx9 { Bits(8, 6).of(state) * 16 } else { 128 },
            lds_size: if whole_lds { 128 << 10 } else { self.lds_blocks.of(state) * self.lds_block_size },
        })
    }
}
