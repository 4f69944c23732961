//! Bounds on work that a dump can ask for. `docs/limits.md` lists those that users can meet.

/// The default for `--max-unpacked`.
pub const UNPACKED_SIZE: u64 = 256 << 30;
/// One compressed debug section or offload bundle, unpacked in memory.
pub const SECTION_SIZE: u64 = 16 << 30;
/// Calls on one stack. A default 8 MiB stack holds at most half as many.
pub const FRAMES: usize = 1 << 20;
/// Calls of one stack that are reported after cycles are folded; both ends are kept.
pub const REPORTED_FRAMES: usize = 1024;
/// Nested scopes, base classes, typedefs and template arguments.
pub const NESTING: usize = 256;
/// Levels of a printed value, as in GDB.
pub const PRINT_DEPTH: usize = 20;
/// The default for `--max-elements`, as in GDB.
pub const ELEMENTS: usize = 200;
/// The most that `--max-elements` can ask for.
pub const MOST_ELEMENTS: usize = 10_000_000;
/// CUDA values of one thread in a report. `vars` lists them all.
pub const REPORTED_VALUES: usize = 100;
/// Ranges of the GPU threads that share one stack, in a report.
pub const REPORTED_RANGES: usize = 256;
/// Distinct stacks of AMD GPU waves in a report. Each keeps a copy of one wave's registers.
pub const WAVE_STACKS: usize = 4096;
/// Calls of one wave. A lane has at most 128 KiB of private memory, and a function that calls another takes 16 bytes.
pub const WAVE_CALLS: usize = 8192;
/// Bytes of an AMD GPU function that is searched for a bad access.
pub const WAVE_FUNCTION: u64 = 256 << 10;
/// The accesses before a wave's PC that are examined, and the waves in which they are.
pub const WAVE_ACCESSES: usize = 64;
pub const EXAMINED_WAVES: usize = 64;
/// Bytes of a function that are decoded to find the instructions before one.
pub const LISTED_FUNCTION: u64 = 1 << 20;
/// The suspects whose addresses a report has.
pub const SUSPECT_ADDRESSES: usize = 256;
/// Of all AMD control stacks together. Eight of the largest GPUs fill less than half.
pub const CONTROL_STACK_BYTES: usize = 2 << 20;
/// Members and elements in one printed value, unless `--max-elements` asks for more.
pub const PRINTED_NODES: usize = 50_000;
/// With a larger `--max-elements`, so many for each. A `float4` takes five.
pub const NODES_PER_ELEMENT: usize = 5;
/// Words of a kernel's parameter of unknown layout, in a report. `print` gives them all.
pub const OPAQUE_WORDS: u64 = 16;
/// A container that claims more elements than this is taken for garbage.
pub const PLAUSIBLE_ELEMENTS: u64 = 1 << 40;
/// Pointers followed in a row when looking for CUDA values.
pub const SEARCH_POINTERS: usize = 3;
/// Members and elements visited from one variable when looking for CUDA values.
pub const SEARCH_NODES: usize = 100_000;
/// Nodes of a map or list that are walked in search of one.
pub const SEARCHED_ENTRIES: usize = 1 << 20;
/// Steps of one DWARF expression.
pub const EXPRESSION_STEPS: usize = 10_000;
/// Entries of a loader's list of images.
pub const LINK_MAP_ENTRIES: usize = 65_536;
/// Objects that JIT compilers have registered, and the bytes of all their section tables.
pub const JIT_OBJECTS: usize = 1 << 18;
pub const JIT_SECTION_TABLES: u64 = 256 << 20;
/// Bytes of one table or file in process memory that is put together from several parts of a dump.
pub const COPIED_MEMORY: u64 = 256 << 20;
/// Bytes of memory that are searched for a copy of a deleted program or library.
pub const SEARCHED_FOR_FILES: usize = 1 << 30;
/// Threads whose return addresses are compared with the files that nothing proves right.
pub const CHECKED_THREADS: usize = 64;
/// Bytes of a path or message read from process memory, and of a rebuilt name.
pub const STRING_BYTES: usize = 65_536;
/// Bytes of what a sanitizer has printed. A leak check lists at most 5,000 stacks.
pub const SANITIZER_OUTPUT: usize = 16 << 20;
/// Bytes of a source file that is quoted.
pub const SOURCE_BYTES: u64 = 64 << 20;
/// Objects in one printed Python value, unless `--max-elements` asks for more.
pub const PYTHON_NODES: usize = 2000;
/// Environment variables of a process.
pub const VARIABLES: u64 = 1 << 16;

/// Iterators that are followed inside one another.
pub const ITERATOR_LAYERS: usize = 8;

/// The bits of a bitset. A longer one prints as its words.
pub const BITSET: u32 = 1 << 20;
