//! The layout of a record. The recorder is compiled from this file too, so it uses only `core`.
//! `docs/record-format.md` describes it.

pub const MAGIC: [u8; 8] = *b"CUDAREC\0";
pub const VERSION: u32 = 1;

/// Offsets in the header.
pub const VERSION_AT: usize = 8;
pub const PID_AT: usize = 12;
pub const STORE_END_AT: usize = 16;
pub const PYTHON_AT: usize = 20;
pub const FLAGS_AT: usize = 24;
pub const MACHINE_AT: usize = 28;
/// It keeps the whole a multiple of any page's size.
const HEADER_BYTES: usize = 64 << 10;

/// An allocation found no room in the table, or its size was not known.
pub const LOST_ALLOCATIONS: u32 = 1;
/// The driver could not tell a kernel's name or parameters.
pub const NAMELESS_KERNELS: u32 = 2;

pub const ENTRY_WORDS: usize = 8;
pub const ENTRY_BYTES: usize = 8 * ENTRY_WORDS;

#[derive(Clone, Copy)]
pub struct Table {
    pub start: usize,
    pub entries: usize,
}

impl Table {
    pub const fn end(self) -> usize {
        self.start + self.entries * ENTRY_BYTES
    }
}

/// A ring of launches, replays and waits.
pub const WORK: Table = Table { start: HEADER_BYTES, entries: 1 << 16 };
/// A ring of what was done to graphs. A graph may be replayed long after it was made.
pub const GRAPHS: Table = Table { start: WORK.end(), entries: 1 << 17 };
pub const LIVE: Table = Table { start: GRAPHS.end(), entries: 1 << 16 };
/// A ring of pairs: an allocation, and its end.
pub const FREED: Table = Table { start: LIVE.end(), entries: 1 << 15 };

/// The store of stacks and names. What comes first stays, and the rest goes round a ring.
pub const STORE_START: usize = FREED.end();
pub const STORE_FIXED: usize = 6 << 20;
pub const STORE_RING: usize = 4 << 20;
pub const SIZE: usize = STORE_START + STORE_FIXED + STORE_RING;
pub const LARGEST_ITEM: usize = 128 << 10;

/// Outer frames and later parameters are left out.
pub const NATIVE_FRAMES: usize = 128;
pub const PYTHON_FRAMES: usize = 192;
pub const PARAMETERS: usize = 512;

/// `run` writes the start of the records' paths over this, in the recorder's file. So a job may change its environment.
pub const STEM_MARK: &[u8] = b"<the stem of a record's path>";
pub const STEM_BYTES: usize = 4000;

/// Where an item of the store starts, in words, counted as if the store never wrapped. An item is a `u32` length and so many bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Item(pub u32);

impl Item {
    pub const NONE: Self = Self(0);

    /// In the file.
    pub const fn offset(self) -> usize {
        let bytes = 8 * self.0 as usize;
        STORE_START + if bytes < STORE_FIXED { bytes } else { STORE_FIXED + (bytes - STORE_FIXED) % STORE_RING }
    }

    /// Whether it is there, and at most `bytes` of the ring have been used from its start to the store's `end`.
    pub const fn is_within(self, bytes: usize, end: Self) -> bool {
        self.0 != 0 && self.0 < end.0 && (8 * (self.0 as usize) < STORE_FIXED || 8 * (end.0 - self.0) as usize <= bytes)
    }
}

/// How memory was had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Device = 1,
    Pitched,
    Managed,
    Host,
    Registered,
    StreamOrdered,
    Mapped,
    Imported,
    /// A graph allocates and frees it at each replay.
    OfGraph,
}

impl Memory {
    const ALL: [Self; 9] = [
        Self::Device,
        Self::Pitched,
        Self::Managed,
        Self::Host,
        Self::Registered,
        Self::StreamOrdered,
        Self::Mapped,
        Self::Imported,
        Self::OfGraph,
    ];
}

/// A function with its dimensions and parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub function: Item,
    /// Of its block's size and its parameters.
    pub digest: u64,
    pub grid: [u32; 3],
    pub is_cooperative: bool,
}

impl Kernel {
    fn to_words(self, target: u64) -> [u64; 4] {
        let [x, y, z] = self.grid;
        [target, pair(self.function.0, self.is_cooperative.into()), self.digest, pair(x, y & 0xffff | z << 16)]
    }

    fn from_words([_, function, digest, grid]: [u64; 4]) -> Self {
        let grid = [grid as u32, (grid >> 32) as u32 & 0xffff, (grid >> 48) as u32];
        Self { function: Item(function as u32), digest, grid, is_cooperative: function >> 32 != 0 }
    }
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Launch {
        kernel: Kernel,
        context: u64,
    },
    Replay {
        graph: u64,
        context: u64,
    },
    /// The thread has seen the stream's work end with no error.
    StreamWait {
        context: u64,
    },
    ContextWait {
        context: u64,
    },
    /// The graph is 0 if it is not known.
    Node {
        kernel: Kernel,
        graph: u64,
    },
    /// The handle stands for an empty graph from here on.
    NewGraph {
        graph: u64,
    },
    /// The first gains the nodes of the second.
    CopyGraph {
        to: u64,
        from: u64,
    },
    Allocate {
        memory: Memory,
        start: u64,
        size: u64,
    },
    Free,
}

/// Who made a call, and from where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    pub thread: u32,
    pub native: Item,
    pub python: Item,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// It counts from 1 through all tables. It is written last, so an entry with 0 is empty or unfinished.
    pub sequence: u64,
    pub site: Site,
    pub stream: u64,
    pub event: Event,
}

impl Entry {
    pub fn to_words(self) -> [u64; ENTRY_WORDS] {
        let (tag, [first, second, third, fourth]) = match self.event {
            Event::Launch { kernel, context } => (1, kernel.to_words(context)),
            Event::Replay { graph, context } => (2, [context, graph, 0, 0]),
            Event::StreamWait { context } => (3, [context, 0, 0, 0]),
            Event::ContextWait { context } => (4, [context, 0, 0, 0]),
            Event::Node { kernel, graph } => (5, kernel.to_words(graph)),
            Event::NewGraph { graph } => (6, [graph, 0, 0, 0]),
            Event::CopyGraph { to, from } => (7, [to, from, 0, 0]),
            Event::Allocate { memory, start, size } => (8, [start, size, memory as u64, 0]),
            Event::Free => (9, [0; 4]),
        };
        let Site { thread, native, python } = self.site;
        [self.sequence, pair(tag, thread), pair(native.0, python.0), self.stream, first, second, third, fourth]
    }

    pub fn from_words(words: [u64; ENTRY_WORDS]) -> Option<Self> {
        let [sequence, head, stacks, stream, first, second, third, fourth] = words;
        let kernel = Kernel::from_words([first, second, third, fourth]);
        let event = match head as u32 {
            _ if sequence == 0 => return None,
            1 => Event::Launch { kernel, context: first },
            2 => Event::Replay { graph: second, context: first },
            3 => Event::StreamWait { context: first },
            4 => Event::ContextWait { context: first },
            5 => Event::Node { kernel, graph: first },
            6 => Event::NewGraph { graph: first },
            7 => Event::CopyGraph { to: first, from: second },
            8 => {
                let memory = Memory::ALL.into_iter().find(|&memory| memory as u64 == third)?;
                Event::Allocate { memory, start: first, size: second }
            }
            9 => Event::Free,
            _ => return None,
        };
        let site =
            Site { thread: (head >> 32) as u32, native: Item(stacks as u32), python: Item((stacks >> 32) as u32) };
        Some(Self { sequence, site, stream, event })
    }
}

/// A file with no build ID is known by its first segment of code.
pub fn code_digest(code: &[u8]) -> u64 {
    Digest(code.len() as u64).with_bytes(&code[..code.len().min(1 << 20)]).0
}

/// A hash that costs one multiplication for 16 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(pub u64);

impl Digest {
    #[inline(always)]
    pub fn with_pair(self, first: u64, second: u64) -> Self {
        let product = u128::from(self.0 ^ first ^ 0x9e37_79b9_7f4a_7c15) * u128::from(second ^ 0xd1b5_4a32_d192_ed03);
        Self(self.0.rotate_left(23) ^ product as u64 ^ (product >> 64) as u64)
    }

    #[inline(always)]
    pub fn with_bytes(mut self, bytes: &[u8]) -> Self {
        let (pairs, rest) = bytes.as_chunks::<16>();
        for pair in pairs {
            let pair = u128::from_le_bytes(*pair);
            self = self.with_pair(pair as u64, (pair >> 64) as u64);
        }
        let (word, rest) = rest.split_first_chunk().map_or((0, rest), |(word, rest)| (u64::from_le_bytes(*word), rest));
        self.with_pair(word, rest.iter().fold(bytes.len() as u64, |tail, &byte| tail << 8 | u64::from(byte)))
    }

    /// The parameters' bytes follow, one parameter at a time.
    pub fn of_block([x, y, z]: [u32; 3]) -> Self {
        Self::default().with_pair(pair(x, y), z.into())
    }
}
