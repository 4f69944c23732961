//! Why an image's files could not be had or read.

use std::path::PathBuf;

/// One place where a file was looked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub path: PathBuf,
    pub purpose: Purpose,
    /// `None` for the file that was used.
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Code,
    /// The same, read from the dump.
    DumpedCode,
    DebugInfo,
    /// The file into which dwz moved what several images share.
    Supplement,
    Source,
}

/// Why what is at a path was not used.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    Absent,
    /// The way to it is barred, so whether there is a file is not known. With the system's message.
    Unreachable(String),
    /// A folder, a device or a pipe.
    NotAFile,
    /// With the message of the system or the decompressor.
    Unreadable(String),
    NotElf,
    CoreDump,
    OtherProcessor,
    /// A debug file or GPU code, where the host's code is wanted.
    NoCode,
    NoDebugInfo,
    /// With the ID that it has.
    OtherBuildId(Option<Vec<u8>>),
    /// Its segments differ from the headers in the dump.
    OtherLayout,
    /// Its segments cannot have made the dump's mappings.
    OtherMappings,
    /// Its bytes or pointers differ from those that the dump holds.
    OtherContents,
    /// Its code cannot have made the calls on the dump's stacks.
    OtherCalls,
    /// A debug link gives another checksum.
    OtherChecksum,
    /// Its GPU code differs from what the dump holds.
    OtherCode,
    /// By its extension or its size.
    NotSource,
    /// A link or `..` leads out of the folder that is searched.
    OutsideFolder,
    /// A source file has the name but not the path, and no checksum or size can show it to be the same.
    OtherPath,
    /// The line table gives a source file another checksum.
    OtherMd5,
    OtherSize {
        found: u64,
        compiled: u64,
    },
    /// A function or variable is not on the line that declares it.
    NameNotThere {
        name: String,
        line: u32,
    },
    /// The line has no code where the line table puts some.
    OtherText {
        line: u32,
    },
    /// Nothing speaks against a source file, and too little for it.
    Unconfirmed,
}

impl Refusal {
    /// Whether a file is there, and may be the right one for all that is known.
    pub fn is_unreadable(&self) -> bool {
        matches!(self, Self::Unreadable(_) | Self::NotElf)
    }

    pub fn is_other_build(&self) -> bool {
        matches!(
            self,
            Self::OtherProcessor
                | Self::OtherBuildId(_)
                | Self::OtherLayout
                | Self::OtherMappings
                | Self::OtherContents
                | Self::OtherCalls
                | Self::OtherChecksum
        )
    }
}

/// Why an image's file is missing or in doubt. The cure differs for a program and a library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileProblem {
    Missing { path: PathBuf, build_id: Option<Vec<u8>>, is_program: bool },
    Unreadable { path: PathBuf, why: Refusal, is_program: bool },
    OtherBuild { path: PathBuf, why: Refusal, wanted_id: Option<Vec<u8>>, is_program: bool },
    CutShort { path: PathBuf },
    Unverified { path: PathBuf, why: Unverified },
    OtherDebugFile { path: PathBuf, image: String },
    UnreadableDebugFile { path: PathBuf, why: Refusal, image: String },
    MissingGpuCode { name: String },
    OtherGpuCode { path: PathBuf, name: String },
}

impl FileProblem {
    pub fn is_lack_of_file(&self) -> bool {
        matches!(self, Self::Missing { .. } | Self::Unreadable { .. } | Self::OtherBuild { .. })
    }

    /// Whether a file was found, and refused as another build.
    pub fn is_mismatch(&self) -> bool {
        matches!(self, Self::OtherBuild { .. } | Self::OtherGpuCode { .. })
    }
}

/// Why nothing proves that a file is the one that ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unverified {
    /// patchelf moves it off the first page, as in many Python wheels.
    IdNotInDump,
    HeadersNotInDump,
    NoId,
    /// The dump disagrees with it in a way that the process itself may have caused.
    Differs,
    GpuCodeNotInDump,
}

/// Debug info that cannot be had. `image` is the name of the image that it describes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DebugInfoProblem {
    /// `cause` names the section, and has the decompressor's message.
    Section {
        image: String,
        cause: String,
    },
    Unit {
        image: String,
        offset: usize,
        cause: gimli::Error,
    },
    LineProgram {
        image: String,
        offset: usize,
        flaw: LineFlaw,
    },
    /// `why` is set where the `.dwo` file is there and cannot be read.
    MissingSplitFile {
        image: String,
        name: PathBuf,
        why: Option<Refusal>,
    },
    MissingSupplement {
        image: String,
        name: PathBuf,
    },
}

/// What is wrong with a line program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineFlaw {
    Encoding(gimli::Error),
    /// It ends in the middle of a sequence of rows.
    Unterminated,
    /// A row names a file that the header does not list.
    UnknownFile(u64),
    /// It has no row for a function that its unit describes.
    MissingRows,
}

impl From<gimli::Error> for LineFlaw {
    fn from(error: gimli::Error) -> Self {
        Self::Encoding(error)
    }
}
