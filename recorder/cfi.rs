//! Finds in `.eh_frame` how to step from a call to its caller. It knows the rules that compilers write for ordinary functions.

use crate::machine::{FP, SP};
use crate::system::{read, string};

/// `DW_EH_PE_datarel | DW_EH_PE_sdata4`, which every linker uses for its index.
const INDEX_ENCODING: u8 = 0x3b;
const REMEMBERED_ROWS: usize = 8;

/// Saved registers lie at these offsets from the frame's address, which is the caller's stack pointer.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(2))]
pub struct Rule {
    pub frame_offset: i32,
    /// It is 0 where the stack ends.
    pub return_address: i16,
    /// It is 0 where the function has left the register alone.
    pub saved_fp: i16,
    pub base: Base,
}

/// What `frame_offset` is added to.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Base {
    #[default]
    StackPointer,
    FramePointer,
    /// The frame's address is stored at that sum, and the caller's frame pointer where this one points. GCC does so in a
    /// function that aligns its stack and has arguments there, as thousands of cuBLAS's do.
    Realigned,
}

const DW_OP_DEREF: u8 = 0x06;
const DW_OP_BREG_FP: u8 = 0x70 + FP as u8;
/// These two stand for the rules of `Base::Realigned` in a `Row`.
const BEHIND_FP: u64 = u64::MAX;
const AT_FP: i64 = i64::MAX;

/// `None` stands for a rule that is not followed.
#[derive(Clone, Copy)]
struct Row {
    frame: Option<(u64, i64)>,
    return_address: Option<i64>,
    saved_fp: Option<i64>,
}

#[derive(Clone, Copy)]
struct Cursor(usize);

impl Cursor {
    fn take<T>(&mut self) -> T {
        // SAFETY: cursors are made only for a loaded object's tables, which C++ exceptions trust as much.
        let value = unsafe { read(self.0) };
        self.0 += size_of::<T>();
        value
    }

    /// With the number of its bits.
    fn leb128(&mut self) -> (u64, u32) {
        let (mut value, mut bits) = (0, 0);
        loop {
            let byte: u8 = self.take();
            value |= u64::from(byte & 0x7f).unbounded_shl(bits);
            bits += 7;
            if byte & 0x80 == 0 {
                return (value, bits.min(64));
            }
        }
    }

    fn unsigned(&mut self) -> u64 {
        self.leb128().0
    }

    fn signed(&mut self) -> i64 {
        let (value, bits) = self.leb128();
        (value << (64 - bits)) as i64 >> (64 - bits)
    }

    fn skip_block(&mut self) {
        self.0 += self.unsigned() as usize;
    }

    /// The offset in an expression that adds one to the frame pointer, and then has only `rest`.
    fn offset_from_fp(mut self, rest: &[u8]) -> Option<i64> {
        let end = self.unsigned() as usize + self.0;
        let offset = (self.take::<u8>() == DW_OP_BREG_FP).then(|| self.signed())?;
        (self.0 + rest.len() == end && rest.iter().all(|&byte| self.take::<u8>() == byte)).then_some(offset)
    }

    /// A number in one of the pointer encodings, with nothing added to it.
    fn encoded(&mut self, encoding: u8) -> Option<usize> {
        match encoding & 7 {
            0 | 4 => Some(self.take()),
            3 => Some(self.take::<u32>() as usize),
            _ => None,
        }
    }

    /// Reads an entry's length, and returns its end.
    fn entry(&mut self) -> Option<usize> {
        let length = Some(self.take::<u32>()).filter(|&length| length != u32::MAX)?;
        Some(self.0 + length as usize)
    }
}

/// What the functions of one CIE share.
struct Common {
    code_factor: usize,
    data_factor: i64,
    return_register: u64,
    encoding: u8,
    has_data: bool,
    program: (Cursor, usize),
}

impl Common {
    fn at(mut cursor: Cursor) -> Option<Self> {
        let end = cursor.entry()?;
        let (_id, version) = (cursor.take::<u32>(), cursor.take::<u8>());
        // SAFETY: as in `Cursor::take`.
        let letters = unsafe { string(cursor.0) };
        cursor.0 += letters.len() + 1;
        let (code_factor, data_factor) = (cursor.unsigned() as usize, cursor.signed());
        let return_register = if version == 1 { cursor.take::<u8>().into() } else { cursor.unsigned() };
        let (mut data, mut encoding) = (cursor, 0);
        for letter in letters {
            match letter {
                b'z' => {
                    data.unsigned();
                    cursor.skip_block();
                }
                b'R' => encoding = data.take(),
                b'L' => data.0 += 1,
                b'P' => {
                    let of_personality = data.take();
                    data.encoded(of_personality)?;
                }
                b'B' => {}
                _ => return None,
            }
        }
        let has_data = letters.starts_with(b"z");
        Some(Self { code_factor, data_factor, return_register, encoding, has_data, program: (cursor, end) })
    }

    /// The row for the instruction that is so far into its function.
    fn run(&self, (mut code, end): (Cursor, usize), first: Row, wanted: usize) -> Option<Row> {
        let (mut row, mut offset, mut remembered, mut depth) = (first, 0, [first; REMEMBERED_ROWS], 0);
        // Each rule is given for both registers, since their first rules differ.
        let saved = |row: &mut Row, register: u64, [of_fp, of_return_address]: [Option<i64>; 2]| match register {
            FP => row.saved_fp = of_fp,
            _ if register == self.return_register => row.return_address = of_return_address,
            _ => {}
        };
        let restored = [first.saved_fp, first.return_address];
        while code.0 < end && offset <= wanted {
            let operation: u8 = code.take();
            let low = u64::from(operation & 0x3f);
            match operation {
                0x40..0x80 => offset += low as usize * self.code_factor,
                0x02 => offset += usize::from(code.take::<u8>()) * self.code_factor,
                0x03 => offset += usize::from(code.take::<u16>()) * self.code_factor,
                0x04 => offset += code.take::<u32>() as usize * self.code_factor,
                // offset, offset_extended and offset_extended_sf
                0x80..0xc0 | 0x05 | 0x11 => {
                    let register = if operation >= 0x80 { low } else { code.unsigned() };
                    let factored = if operation == 0x11 { code.signed() } else { code.unsigned() as i64 };
                    saved(&mut row, register, [Some(factored * self.data_factor); 2]);
                }
                0xc0.. => saved(&mut row, low, restored),
                0x06 => saved(&mut row, code.unsigned(), restored),
                0x07 => saved(&mut row, code.unsigned(), [None; 2]),
                0x08 => saved(&mut row, code.unsigned(), [Some(0); 2]),
                // register, val_offset and val_offset_sf
                0x09 | 0x14 | 0x15 => {
                    saved(&mut row, code.unsigned(), [None; 2]);
                    code.unsigned();
                }
                // expression and val_expression
                0x10 | 0x16 => {
                    let register = code.unsigned();
                    let is_at_fp = operation == 0x10 && code.offset_from_fp(&[]) == Some(0);
                    saved(&mut row, register, [is_at_fp.then_some(AT_FP), None]);
                    code.skip_block();
                }
                0x0a => {
                    *remembered.get_mut(depth)? = row;
                    depth += 1;
                }
                0x0b => {
                    depth = depth.checked_sub(1)?;
                    row = remembered[depth];
                }
                0x0c => row.frame = Some((code.unsigned(), code.unsigned() as i64)),
                0x12 => row.frame = Some((code.unsigned(), code.signed() * self.data_factor)),
                0x0d => row.frame = Some((code.unsigned(), row.frame?.1)),
                0x0e => row.frame = Some((row.frame?.0, code.unsigned() as i64)),
                0x13 => row.frame = Some((row.frame?.0, code.signed() * self.data_factor)),
                0x0f => {
                    row.frame = code.offset_from_fp(&[DW_OP_DEREF]).map(|offset| (BEHIND_FP, offset));
                    code.skip_block();
                }
                // GNU_args_size
                0x2e => drop(code.unsigned()),
                // nop, and AArch64's negate_ra_state
                0x00 | 0x2d => {}
                _ => return None,
            }
        }
        Some(row)
    }
}

/// # Safety
/// `index` must be the `.eh_frame_hdr` of a loaded object.
pub unsafe fn rule(index: usize, pc: usize) -> Option<Rule> {
    let mut cursor = Cursor(index);
    let [1, of_section, of_count, INDEX_ENCODING] = cursor.take::<[u8; 4]>() else { return None };
    cursor.encoded(of_section)?;
    let count = cursor.encoded(of_count)?;
    // SAFETY: as above. The table is aligned.
    let table = unsafe { core::slice::from_raw_parts(cursor.0 as *const [i32; 2], count) };
    let absolute = |offset: i32| index.wrapping_add_signed(offset as isize);
    let [start, entry] =
        table[table.partition_point(|&[start, _]| absolute(start) <= pc).checked_sub(1)?].map(absolute);

    let mut cursor = Cursor(entry);
    let end = cursor.entry()?;
    let common = Common::at(Cursor(cursor.0 - cursor.take::<u32>() as usize))?;
    cursor.encoded(common.encoding)?;
    cursor.encoded(common.encoding).filter(|&length| pc - start < length)?;
    if common.has_data {
        cursor.skip_block();
    }
    let first = common.run(common.program, Row { frame: None, return_address: None, saved_fp: Some(0) }, usize::MAX)?;
    let row = common.run((cursor, end), first, pc - start)?;
    let (register, frame_offset) = row.frame?;
    let (base, saved_fp) = match (register, row.saved_fp?) {
        (SP, offset @ ..=0) => (Base::StackPointer, offset),
        (FP, offset @ ..=0) => (Base::FramePointer, offset),
        (BEHIND_FP, AT_FP) if frame_offset < 0 => (Base::Realigned, 0),
        _ => return None,
    };
    Some(Rule {
        frame_offset: frame_offset.try_into().ok()?,
        return_address: row.return_address.filter(|&offset| offset < 0)?.try_into().ok()?,
        saved_fp: saved_fp.try_into().ok()?,
        base,
    })
}
