//! A process's record, and the files of the stacks in it. They are found with or without a core.

use std::path::PathBuf;

use super::{Image, ImageKind, Process};
use crate::address::Linked;
use crate::dump::elf::PT_LOAD;
use crate::dump::record::format::{Item, code_digest};
use crate::dump::record::{Record, RecordedModule};
use crate::memo::Memo;
use crate::symbols::{Module, Refusal, Wanted};

pub struct Recorded {
    pub record: Record,
    /// For each native stack, a process that has only its files. A library may have been unloaded since.
    code: Memo<Item, Process>,
}

impl Recorded {
    pub fn new(record: Record) -> Self {
        Self { record, code: Memo::default() }
    }

    /// `dead` is the process that it is the record of.
    pub fn code_of(&self, stack: Item, dead: &Process) -> &Process {
        self.code.get_or_init(stack, || {
            let mut modules = Vec::new();
            for module in self.record.native_stack(stack).into_iter().filter_map(|frame| frame.module) {
                modules.extend((!modules.contains(&module)).then_some(module));
            }
            let mut process = Process::empty(dead.dump_paths.clone(), dead.finder.clone());
            process.add_images(modules.iter().map(|module| self.image(module, dead)).collect());
            process
        })
    }

    fn image(&self, recorded: &RecordedModule<'_>, dead: &Process) -> Image {
        let build_id = recorded.build_id.map(<[u8]>::to_vec);
        let is_it = |module: &Module| build_id.is_some() || digest(module) == Some(recorded.digest);
        // A core can hold a file that has been deleted.
        let in_core = dead.images.iter().find(|image| {
            (&*image.path, image.bias, &image.build_id) == (recorded.path, recorded.bias, &build_id)
                && image.module().is_some_and(is_it)
        });
        let mut wanted = Wanted {
            path: PathBuf::from(recorded.path),
            machine: self.record.machine(),
            build_id: build_id.clone(),
            layout: None,
            is_program: recorded.is_program,
            dump_folder: dead.dump_folder().to_owned(),
            misfits: Vec::new(),
        };
        let mut found = in_core.map_or_else(|| dead.finder.find(&wanted), |image| &image.found);
        while let Some(file) = found.file.clone().filter(|_| !found.module.as_deref().is_some_and(is_it)) {
            wanted.misfits.push((file, Refusal::OtherContents));
            found = dead.finder.find(&wanted);
        }
        let mut found = found.clone();
        found.module.take_if(|module| !is_it(module));
        let kind = if recorded.is_program { ImageKind::Program } else { ImageKind::Library };
        let segments = found.module.as_ref().map_or(Vec::new(), |module| module.segments.clone());
        let image = Image::new(wanted.path, kind, recorded.bias, segments);
        Image { ranges: vec![recorded.range.clone()], build_id, found, ..image }
    }
}

fn digest(module: &Module) -> Option<u64> {
    let code = module.segments.iter().find(|segment| segment.kind == PT_LOAD && segment.executable())?;
    Some(code_digest(module.constant_bytes(Linked(code.address))?.get(..code.file_size as usize)?))
}
