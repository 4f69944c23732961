//! What one image's files say: functions, lines, symbols and unwind tables.

use std::io::Read;
use std::sync::{Mutex, OnceLock, PoisonError};

use gimli::constants as dw;

use super::cubin::CubinInfo;
use super::dwarf::{Die, DwarfFile, Language, LineTable, SplitFiles, UnitRef};
use super::frame_tables::FrameTables;
use super::relocations::{self, Linkage};
use super::symtab::Symbols;
use super::{CodeFrame, CodePointers, DebugInfoProblem, Linker, demangle, sections};
use crate::address::Linked;
use crate::bytes::Fields;
use crate::dump::elf::{EM_AARCH64, EM_CUDA, Elf, PT_DYNAMIC, PT_LOAD, Segment};
use crate::limits;

pub struct Module {
    pub name: String,
    /// The file that was loaded. It may be missing while its debug file is at hand.
    pub loaded: Option<Elf>,
    /// The file with the DWARF, or else the loaded one.
    pub debug: Elf,
    pub segments: Vec<Segment>,
    supplement: Option<Result<Elf, DebugInfoProblem>>,
    split: Mutex<SplitFiles>,
    dwarf: OnceLock<Option<Result<DwarfFile, DebugInfoProblem>>>,
    symbols: OnceLock<Symbols>,
    frame_tables: OnceLock<FrameTables>,
    cubin: OnceLock<CubinInfo>,
    linkage: OnceLock<Linkage>,
    code_pointers: OnceLock<CodePointers>,
    has_text_relocations: OnceLock<bool>,
    linker: OnceLock<Linker>,
}

impl Module {
    pub fn new(name: String, loaded: Option<Elf>, debug: Elf) -> Self {
        Self {
            name,
            segments: loaded.as_ref().unwrap_or(&debug).segments(),
            loaded,
            debug,
            supplement: None,
            split: Mutex::default(),
            dwarf: OnceLock::new(),
            symbols: OnceLock::new(),
            frame_tables: OnceLock::new(),
            cubin: OnceLock::new(),
            linkage: OnceLock::new(),
            code_pointers: OnceLock::new(),
            has_text_relocations: OnceLock::new(),
            linker: OnceLock::new(),
        }
    }

    /// An image that lies whole in a dump or in another file.
    pub fn embedded(name: String, elf: Elf) -> Self {
        Self::new(name, Some(elf.clone()), elf)
    }

    pub(super) fn set_companions(&mut self, supplement: Option<Result<Elf, DebugInfoProblem>>, split: SplitFiles) {
        self.supplement = supplement;
        self.split = Mutex::new(split);
    }

    pub fn has_dwarf(&self) -> bool {
        sections::exists(&self.debug, ".debug_info")
    }

    pub fn has_lines(&self) -> bool {
        sections::exists(&self.debug, ".debug_line")
    }

    fn loaded_dwarf(&self) -> Option<&Result<DwarfFile, DebugInfoProblem>> {
        let load = || {
            let split = std::mem::take(&mut *self.split.lock().unwrap_or_else(PoisonError::into_inner));
            let supplement = self.supplement.as_ref().and_then(|supplement| supplement.as_ref().ok());
            DwarfFile::load(&self.name, &self.debug, supplement, split)
                .map_err(|cause| DebugInfoProblem::Section { image: self.name.clone(), cause })
        };
        self.dwarf.get_or_init(|| self.has_dwarf().then(load)).as_ref()
    }

    pub fn dwarf(&self) -> Option<&DwarfFile> {
        self.loaded_dwarf()?.as_ref().ok()
    }

    pub fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| {
            let mut symbols = Symbols::default();
            let separate = self.loaded.iter().filter(|loaded| loaded.bytes.as_ptr() != self.debug.bytes.as_ptr());
            separate.chain([&self.debug]).chain(&self.mini_debug_info()).for_each(|elf| symbols.add(elf));
            symbols
        })
    }

    /// The compressed symbol table that Fedora and its relatives leave in stripped files.
    fn mini_debug_info(&self) -> Option<Elf> {
        let packed = self.loaded.as_ref()?.contents_of(".gnu_debugdata")?;
        let mut unpacked = Vec::new();
        liblzma::bufread::XzDecoder::new(&packed[..]).take(limits::SECTION_SIZE).read_to_end(&mut unpacked).ok()?;
        Elf::parse(unpacked.into())
    }

    pub fn frame_tables(&self) -> &FrameTables {
        self.frame_tables.get_or_init(|| FrameTables::new(self.loaded.as_ref(), &self.debug, &self.segments))
    }

    pub fn cubin(&self) -> Option<&CubinInfo> {
        (self.debug.machine() == EM_CUDA).then(|| self.cubin.get_or_init(|| CubinInfo::new(&self.debug)))
    }

    pub fn load_segment_at(&self, address: Linked) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == PT_LOAD && segment.contains(address.0))
    }

    /// The file's bytes from `address` on, if the process could not have changed them.
    pub fn constant_bytes(&self, address: Linked) -> Option<&[u8]> {
        if let Some(cubin) = self.cubin() {
            return cubin.code_from(address);
        }
        let segment = self.load_segment_at(address).filter(|segment| !segment.writable())?;
        if !segment.executable() && self.has_text_relocations() {
            return None;
        }
        let file = self.loaded.as_ref()?.bytes.get(usize::try_from(segment.offset).ok()?..)?;
        file[..file.len().min(segment.file_size as usize)].get((address.0 - segment.address) as usize..)
    }

    /// Whether the loader writes addresses into its read-only segments.
    fn has_text_relocations(&self) -> bool {
        const DT_TEXTREL: u64 = 22;
        const DT_FLAGS: u64 = 30;
        const DF_TEXTREL: u64 = 4;
        let dynamic = self.segments.iter().find(|segment| segment.kind == PT_DYNAMIC).zip(self.loaded.as_ref());
        let says_so = |entry: &[u8]| {
            matches!(
                (entry.u64_at(0), entry.u64_at(8).map(|flags| flags & DF_TEXTREL)),
                (Some(DT_TEXTREL), _) | (Some(DT_FLAGS), Some(DF_TEXTREL))
            )
        };
        *self.has_text_relocations.get_or_init(|| {
            dynamic
                .is_some_and(|(at, file)| file.bytes.part_up_to(at.offset, at.file_size).chunks_exact(16).any(says_so))
        })
    }

    /// Compilers for AArch64 give a thread-local variable no location, so its symbol must.
    pub fn unplaced_thread_local(&self, variable: Die<'_>) -> Option<u64> {
        let is_static = || {
            variable.parent().is_some_and(|scope| matches!(scope.tag(), dw::DW_TAG_compile_unit | dw::DW_TAG_namespace))
        };
        if self.debug.machine() != EM_AARCH64 || variable.has_value() || !is_static() {
            return None;
        }
        self.symbols().thread_local(variable.qualified_name(), !variable.inherited_flag(dw::DW_AT_external))
    }

    /// The functions at `address`, innermost first. There is always one, perhaps with no name.
    pub fn frames_at(&self, address: Linked) -> Vec<CodeFrame<'_>> {
        let mut frames = self.dwarf_frames(address).unwrap_or_default();
        if let Some(cubin) = self.cubin().filter(|_| frames.iter().all(|frame| frame.scope.is_none())) {
            frames = cubin.frames_at(address);
        }
        if frames.is_empty() {
            frames.push(CodeFrame::default());
        }
        if let Some(outermost) = frames.last_mut().filter(|frame| frame.function.is_none()) {
            outermost.function = self.function_symbol(address).map(|name| demangle::function(&name));
        }
        frames
    }

    /// What keeps `frames_at` from telling all that the compiler recorded of `address`.
    pub fn problems_at(&self, address: Linked) -> Vec<DebugInfoProblem> {
        let mut problems = Vec::new();
        match self.loaded_dwarf() {
            Some(Ok(dwarf)) => {
                problems.extend(self.supplement.iter().filter_map(|supplement| supplement.as_ref().err().cloned()));
                problems.extend(dwarf.problems_at(address));
            }
            Some(Err(problem)) => problems.push(problem.clone()),
            None => {}
        }
        let unit = self.unit_at(address);
        let flaw = match self.cubin().filter(|_| unit.is_none()) {
            Some(cubin) => cubin.line_flaw_at(address),
            None => unit.and_then(|unit| unit.line_flaw_at(address)),
        };
        let image = || self.name.clone();
        problems.extend(flaw.map(|(offset, flaw)| DebugInfoProblem::LineProgram { image: image(), offset, flaw }));
        problems
    }

    /// The address that a disassembler shows for the file. In a cubin, each kernel starts at 0.
    pub fn listed_address(&self, address: Linked) -> u64 {
        address.0 - self.cubin().and_then(|cubin| cubin.text_at(address)).map_or(0, |text| text.start.0)
    }

    /// The first symbol that the dynamic loader fills in at a place that is `wanted`.
    pub fn imported_symbol(&self, wanted: impl Fn(Linked) -> bool) -> Option<String> {
        relocations::imported_symbol(self.loaded.as_ref()?, wanted)
    }

    pub fn linkage(&self) -> &Linkage {
        self.linkage.get_or_init(|| self.loaded.as_ref().map(Linkage::new).unwrap_or_default())
    }

    pub fn code_pointers(&self) -> &CodePointers {
        self.code_pointers.get_or_init(|| self.loaded.as_ref().map(CodePointers::of).unwrap_or_default())
    }

    pub fn linker(&self) -> Linker {
        *self.linker.get_or_init(|| Linker::of(&self.debug))
    }

    /// The mangled name of the function at `address`.
    pub fn function_symbol(&self, address: Linked) -> Option<String> {
        let name = self.symbols().all_at(address).find(|symbol| symbol.is_function())?.name();
        // A device function that was cloned into its kernel is `$KERNEL$FUNCTION`.
        let cloned = name.strip_prefix('$').and_then(|rest| rest.split_once('$'));
        Some(cloned.map_or(name.clone(), |(_, function)| function.to_owned()))
    }

    /// A cubin that was built with `-lineinfo` has a line table and no units.
    pub(super) fn line_table_without_unit(&self, address: Linked) -> Option<&LineTable> {
        self.cubin()?.line_table_at(address)
    }

    /// Of the units that claim `address`, the first with a function there, or else the first.
    pub(super) fn unit_at(&self, address: Linked) -> Option<UnitRef<'_>> {
        let mut units = self.dwarf()?.units_at(address).into_iter().flatten().peekable();
        let first = *units.peek()?;
        Some(units.find(|unit| unit.function_at(address).is_some()).unwrap_or(first))
    }

    /// Debug info that has only lines gives some C++ functions neither scopes nor a symbol. The symbol table has both.
    fn scoped_name(&self, function: Die<'_>, name: &str, address: Linked) -> Option<String> {
        if function.language() != Language::Cpp || !function.is_outermost() || function.linkage_name().is_some() {
            return None;
        }
        // Reading the symbols of a large program takes time, and a unit with types has its scopes too.
        let symbol = (!function.declaration().unit.has_types()).then(|| self.function_symbol(address))??;
        demangle::with_scopes(name, &symbol)
    }

    fn dwarf_frames(&self, address: Linked) -> Option<Vec<CodeFrame<'_>>> {
        let unit = self.unit_at(address)?;
        let mut source = unit.lines().and_then(|lines| lines.line_at(address));
        let mut frames = Vec::new();
        for (depth, scope) in unit.scopes_at(address).into_iter().enumerate().rev() {
            let function = scope.function;
            let source = std::mem::replace(&mut source, function.call_line());
            let name = function.function_name().map(demangle::outlined);
            let scoped =
                name.as_ref().filter(|_| depth == 0).and_then(|name| self.scoped_name(function, name, address));
            frames.push(CodeFrame { function: scoped.or(name), source, inlined: depth > 0, scope: Some(scope) });
        }
        if frames.is_empty() {
            frames.push(CodeFrame { source, ..CodeFrame::default() });
        }
        Some(frames)
    }
}
