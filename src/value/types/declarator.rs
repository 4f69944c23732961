//! The pointers and arrays that derive one type from another.

/// Levels of array in one declarator. The bound keeps a type small enough to copy.
pub const MOST_ARRAYS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivation {
    Pointer,
    /// With its length, if that is known.
    Array(Option<u32>),
}

/// A stack of derivations, such as the `(*)[3]` of `int (*)[3]`. Pointers in a row are only counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Declarator {
    /// The innermost comes first.
    arrays: [Array; MOST_ARRAYS],
    array_count: u8,
    /// Those outside all arrays.
    pointers: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Array {
    length: Option<u32>,
    /// The levels of pointer of its elements.
    pointers: u8,
}

impl Declarator {
    pub fn is_empty(&self) -> bool {
        self.pointers == 0 && self.array_count == 0
    }

    pub fn with_pointers(self, count: u8) -> Self {
        Self { pointers: self.pointers.saturating_add(count), ..self }
    }

    pub fn with_array(mut self, length: Option<u32>) -> Option<Self> {
        *self.arrays.get_mut(usize::from(self.array_count))? = Array { length, pointers: self.pointers };
        Some(Self { array_count: self.array_count + 1, pointers: 0, ..self })
    }

    /// The outermost derivation, and what it derives from.
    pub fn split(mut self) -> Option<(Derivation, Self)> {
        if self.pointers > 0 {
            return Some((Derivation::Pointer, Self { pointers: self.pointers - 1, ..self }));
        }
        self.array_count = self.array_count.checked_sub(1)?;
        let Array { length, pointers } = std::mem::take(&mut self.arrays[usize::from(self.array_count)]);
        Some((Derivation::Array(length), Self { pointers, ..self }))
    }

    /// As C writes it, around the further arrays of `inner_lengths`.
    pub fn text(self, inner_lengths: impl Iterator<Item = Option<u64>>) -> String {
        let own = std::iter::successors(self.split(), |(_, inner)| inner.split()).map(|(derivation, _)| derivation);
        let (mut text, mut is_pointer) = (String::new(), false);
        for derivation in own {
            text = match derivation {
                Derivation::Pointer => format!("*{text}"),
                Derivation::Array(length) => with_bound(&text, is_pointer, length.map(u64::from)),
            };
            is_pointer = derivation == Derivation::Pointer;
        }
        for length in inner_lengths {
            (text, is_pointer) = (with_bound(&text, is_pointer, length), false);
        }
        text
    }
}

/// `[]` binds tighter than `*`, so a pointer to an array needs parentheses.
fn with_bound(text: &str, is_pointer: bool, length: Option<u64>) -> String {
    let bound = length.map_or(String::new(), |length| length.to_string());
    if is_pointer { format!("({text})[{bound}]") } else { format!("{text}[{bound}]") }
}
