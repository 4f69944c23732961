//! Where the fields of CPython's structures lie, on 64-bit Linux. The recorder is compiled from this file too, so it uses only `core`.

use core::fmt;

/// Python 3's minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8);

impl Version {
    pub const OLDEST: Self = Self(10);
    pub const NEWEST: Self = Self(15);
    /// From this one on, the runtime starts with a table of offsets for debuggers.
    pub const WITH_DEBUG_OFFSETS: Self = Self(13);
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "3.{}", self.0)
    }
}

pub const COOKIE: &[u8] = b"xdebugpy";
/// More than any version's table has.
pub const DEBUG_OFFSETS_BYTES: usize = 1024;

/// A frame with this owner or a higher one only marks where C entered the interpreter.
pub const OWNED_BY_C: u8 = 3;
/// From 3.14 a frame tags its references in these bits.
pub const REFERENCE_TAGS: u64 = 3;

/// Where a string's characters are, counted from the end of its head.
pub enum TextAt {
    Inside(u64),
    /// A pointer to them lies there.
    Behind(u64),
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub version: Version,
    pub is_free_threaded: bool,
    /// The size of `PyObject`, whose last word is the type. An object's own fields count from there.
    pub head: u64,
    pub first_interpreter: u64,
    pub interpreter: Interpreter,
    pub thread: Thread,
    pub frame: Frame,
    pub code: Code,
}

#[derive(Clone, Copy)]
pub struct Interpreter {
    pub next: u64,
    pub first_thread: u64,
    pub sys: u64,
    pub gil: GilAt,
}

#[derive(Clone, Copy)]
pub enum GilAt {
    InRuntime(u64),
    BehindPointer(u64),
}

#[derive(Clone, Copy)]
pub struct Thread {
    /// The innermost frame. Up to 3.12 the C frame has it too, and from 3.11 only that does.
    pub frame: Option<u64>,
    pub c_frame: Option<u64>,
    pub pthread: u64,
    pub tid: Option<u64>,
}

impl Thread {
    pub const NEXT: u64 = 8;
    pub const INTERPRETER: u64 = 16;
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub code: u64,
    pub previous: u64,
    pub instruction: u64,
    /// In 3.11 the flag `is_entry`, and later the frame's owner.
    pub marker: u64,
    pub globals: u64,
    pub locals: u64,
    /// Which copy of the bytecode a free-threaded frame runs.
    pub copy: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Code {
    pub flags: u64,
    pub argument_count: u64,
    pub first_line: u64,
    pub file: u64,
    pub name: u64,
    pub qualified_name: u64,
    pub line_table: u64,
    pub local_names: u64,
    pub bytecode: u64,
    pub copies: u64,
}

impl Layout {
    /// In the versions whose thread does not have its innermost frame.
    pub fn frame_in_c_frame(&self) -> u64 {
        if self.version == Version(11) { 8 } else { 0 }
    }

    /// The bytes of each character of a string with this state, and where they are.
    pub fn text(&self, state: u64) -> (usize, TextAt) {
        // A free-threaded build gives the bits that say whether it is interned a byte of their own.
        let state = state >> if self.is_free_threaded && self.version >= Version(14) { 8 } else { 2 };
        let (after_ascii, after_other) = if self.version < Version(12) { (32, 56) } else { (24, 40) };
        let (is_compact, is_ascii) = (state & 8 != 0, state & 16 != 0);
        let at = match (is_compact, is_ascii) {
            (true, true) => TextAt::Inside(after_ascii),
            (true, false) => TextAt::Inside(after_other),
            (false, _) => TextAt::Behind(after_other),
        };
        ((state & 7) as usize, at)
    }

    /// For the versions that have no debug offsets.
    pub fn built_in(version: Version) -> Option<Self> {
        let code = Code {
            flags: 48,
            argument_count: 56,
            first_line: 72,
            file: 112,
            name: 120,
            qualified_name: 128,
            line_table: 136,
            local_names: 96,
            bytecode: 184,
            copies: 0,
        };
        let (first_interpreter, interpreter, thread, frame, code) = match version.0 {
            10 => (
                32,
                Interpreter { next: 0, first_thread: 8, sys: 872, gil: GilAt::InRuntime(352) },
                Thread { frame: Some(24), c_frame: Some(48), pthread: 176, tid: None },
                Frame { code: 32, previous: 24, instruction: 96, marker: 0, globals: 48, locals: 352, copy: None },
                Code {
                    flags: 36,
                    argument_count: 16,
                    first_line: 40,
                    file: 104,
                    name: 112,
                    qualified_name: 112,
                    line_table: 120,
                    local_names: 72,
                    ..code
                },
            ),
            11 => (
                40,
                Interpreter { next: 0, first_thread: 16, sys: 904, gil: GilAt::InRuntime(360) },
                Thread { frame: None, c_frame: Some(56), pthread: 152, tid: Some(160) },
                Frame { code: 32, previous: 48, instruction: 56, marker: 68, globals: 8, locals: 72, copy: None },
                code,
            ),
            12 => (
                40,
                Interpreter { next: 0, first_thread: 72, sys: 352, gil: GilAt::BehindPointer(384) },
                Thread { frame: None, c_frame: Some(56), pthread: 136, tid: Some(144) },
                Frame { code: 0, previous: 8, instruction: 56, marker: 70, globals: 24, locals: 72, copy: None },
                Code { argument_count: 52, first_line: 68, bytecode: 192, ..code },
            ),
            _ => return None,
        };
        Some(Self { version, is_free_threaded: false, head: 16, first_interpreter, interpreter, thread, frame, code })
    }

    /// The version that a table of debug offsets names, and whether it is past its betas, in which the table changes.
    pub fn version_in(table: &[u8]) -> Option<(Version, bool)> {
        const RELEASE_CANDIDATE: u8 = 0xc;
        let [level, _, minor, 3, 0, 0, 0, 0] = *table.get(COOKIE.len()..)?.first_chunk()? else { return None };
        Some((Version(minor), level >> 4 >= RELEASE_CANDIDATE))
    }

    /// The table's own layout differs by version, so that of a later one cannot be read.
    pub fn from_debug_offsets(version: Version, table: &[u8]) -> Option<Self> {
        // Where each group of offsets starts. A group's first word is its structure's size.
        let (sys, current_frame, pthread, frame, code, object) = match version.0 {
            13 => (96, 184, 192, 224, 272, 352),
            14 => (104, 208, 216, 248, 312, 400),
            15 => (104, 208, 240, 312, 376, 464),
            _ => return None,
        };
        let at = |group: usize, index: usize| Some(u64::from_le_bytes(*table.get(group + 8 * index..)?.first_chunk()?));
        let is_free_threaded = at(16, 0)? != 0;
        let has_copies = is_free_threaded && version >= Version(14);
        Some(Self {
            version,
            is_free_threaded,
            head: at(object, 0)?,
            first_interpreter: at(40, 0)?,
            interpreter: Interpreter {
                next: at(64, 0)?,
                first_thread: at(72, 0)?,
                sys: at(sys, 0)?,
                gil: GilAt::BehindPointer(at(sys, 2)?),
            },
            thread: Thread {
                frame: at(current_frame, 0),
                c_frame: None,
                pthread: at(pthread, 0)?,
                tid: at(pthread, 1),
            },
            frame: Frame {
                previous: at(frame, 1)?,
                code: at(frame, 2)?,
                instruction: at(frame, 3)?,
                locals: at(frame, 4)?,
                marker: at(frame, 5)?,
                globals: 24,
                copy: at(frame, 7).filter(|_| has_copies),
            },
            code: Code {
                file: at(code, 1)?,
                name: at(code, 2)?,
                qualified_name: at(code, 3)?,
                line_table: at(code, 4)?,
                first_line: at(code, 5)?,
                flags: at(code, 6)?.checked_sub(4)?,
                argument_count: at(code, 6)?,
                local_names: at(code, 7)?,
                bytecode: at(code, 9)?,
                copies: at(code, 10)?,
            },
        })
        .filter(|layout| matches!(layout.head, 16 | 32))
    }
}
