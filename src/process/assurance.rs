//! How sure it is that a file is the one that ran, where a build ID does not tell.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::comparison::{Difference, Likeness};
use crate::symbols::Unverified;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assurance {
    /// By its build ID or its code. So is whatever lies in the dump itself.
    Proven,
    /// It fits, it is at the recorded path, and nothing has touched it since the dump was written.
    Untouched,
    /// It fits in so many places that another build is most unlikely.
    Alike,
    /// It fits, and so might another build.
    Doubtful(Unverified),
}

/// What a file's times tell, beside the dump's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    Untouched,
    /// It was moved, or the dump has no time.
    Unknown,
    WrittenSince,
}

impl Age {
    pub fn of(file: &Path, dump: &Path) -> Self {
        let (Ok(file), Ok(dump)) = (fs::metadata(file), fs::metadata(dump)) else { return Self::Unknown };
        let written = (dump.mtime(), dump.mtime_nsec());
        if !dump.is_file() {
            Self::Unknown
        } else if (file.mtime(), file.mtime_nsec()) > written {
            Self::WrittenSince
        } else if (file.ctime(), file.ctime_nsec()) > written {
            Self::Unknown
        } else {
            Self::Untouched
        }
    }
}

/// What is known of a file besides its contents.
pub struct Origin {
    pub age: Age,
    /// It is at the recorded path, and the file that ran had not been deleted from there.
    pub is_in_place: bool,
    pub has_id: bool,
    pub has_dwarf: bool,
}

impl Assurance {
    pub fn new(likeness: Likeness, origin: &Origin) -> Self {
        // Installing a package gives its files new times too. A local build is told by its DWARF.
        let may_be_rebuilt = origin.age == Age::WrittenSince && origin.has_dwarf;
        match likeness {
            Likeness::Identity => Self::Proven,
            Likeness::Headers | Likeness::Functions if origin.is_in_place && origin.age == Age::Untouched => {
                Self::Untouched
            }
            Likeness::Functions if !may_be_rebuilt => Self::Alike,
            _ if !origin.has_id => Self::Doubtful(Unverified::NoId),
            Likeness::Mappings => Self::Doubtful(Unverified::HeadersNotInDump),
            Likeness::Headers | Likeness::Functions => Self::Doubtful(Unverified::IdNotInDump),
        }
    }

    /// `None` if the file must be refused. A process may patch its own code and overwrite its own stack.
    pub fn despite(self, difference: Difference) -> Option<Self> {
        match (self, difference) {
            (Self::Proven, _) | (_, Difference::None) | (Self::Untouched, Difference::Slight) => Some(self),
            (_, Difference::Slight) | (Self::Untouched, Difference::Grave) => Some(Self::Doubtful(Unverified::Differs)),
            (_, Difference::Grave | Difference::Certain) => None,
        }
    }
}
