//! The registers that are known in one frame.

use std::sync::Arc;

use crate::bytes::little_endian;

/// A DWARF register number. nvcc's do not fit in gimli's 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegisterId(pub u64);

/// The bytes of a register that one of its names stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterPart {
    pub id: RegisterId,
    pub offset: u64,
    pub size: u64,
    pub content: Content,
}

/// What a debugger takes a register's bytes for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Signed,
    Unsigned,
    DataAddress,
    CodeAddress,
    Float,
    Vector,
}

impl RegisterPart {
    pub fn low(id: u64, size: u64, content: Content) -> Self {
        Self { id: RegisterId(id), offset: 0, size, content }
    }
}

/// The 5 of `R5`, if the name has that prefix and the number is below `count`.
pub fn numbered(name: &str, prefix: &str, count: u64) -> Option<u64> {
    let digits = name.strip_prefix(prefix).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))?;
    digits.parse().ok().filter(|&number| number < count)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Register {
    Word32(u32),
    Word64(u64),
    Wide(Arc<Vec<u8>>),
}

impl Register {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        match bytes.len() {
            4 => Self::Word32(little_endian(bytes) as u32),
            8 => Self::Word64(little_endian(bytes) as u64),
            _ => Self::Wide(Arc::new(bytes.to_vec())),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Word32(word) => word.to_le_bytes().to_vec(),
            Self::Word64(word) => word.to_le_bytes().to_vec(),
            Self::Wide(bytes) => bytes.to_vec(),
        }
    }

    pub fn word(&self) -> u64 {
        match self {
            Self::Word32(word) => u64::from(*word),
            Self::Word64(word) => *word,
            Self::Wide(bytes) => little_endian(bytes) as u64,
        }
    }
}

/// A register that is not here is dead or was not saved.
#[derive(Clone, Debug, Default)]
pub struct Registers(Vec<(RegisterId, Register)>);

impl Registers {
    fn position(&self, id: RegisterId) -> Result<usize, usize> {
        self.0.binary_search_by_key(&id, |entry| entry.0)
    }

    pub fn get(&self, id: RegisterId) -> Option<&Register> {
        self.position(id).ok().map(|index| &self.0[index].1)
    }

    pub fn word(&self, id: RegisterId) -> Option<u64> {
        self.get(id).map(Register::word)
    }

    pub fn set(&mut self, id: RegisterId, value: Option<Register>) {
        match (self.position(id), value) {
            (Ok(index), Some(value)) => self.0[index].1 = value,
            (Err(index), Some(value)) => self.0.insert(index, (id, value)),
            (Ok(index), None) => drop(self.0.remove(index)),
            (Err(_), None) => {}
        }
    }

    pub fn set_word(&mut self, id: RegisterId, word: u64) {
        self.set(id, Some(Register::Word64(word)));
    }

    /// Sets consecutive registers from an array of them.
    pub fn set_run(&mut self, first: u64, bytes: &[u8], size: usize) {
        for (number, value) in (first..).zip(bytes.chunks_exact(size)) {
            self.set(RegisterId(number), Some(Register::from_bytes(value)));
        }
    }

    pub fn filtered(&self, keep: impl Fn(RegisterId) -> bool) -> Self {
        Self(self.0.iter().filter(|entry| keep(entry.0)).cloned().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (RegisterId, &Register)> {
        self.0.iter().map(|(id, value)| (*id, value))
    }
}
