//! Finds the type that a name means.

use gimli::constants as dw;

use super::Scope;
use super::error::{Problem, Result};
use super::syntax::{Derivation, TypeName};
use crate::dump::elf::EM_AARCH64;
use crate::process::{Image, ImageKind};
use crate::symbols::dwarf::{Die, Meaning};
use crate::symbols::spelling::split_outside_brackets;
use crate::value::{Builtin, Kind, Type};

impl<'p> Scope<'_, 'p> {
    /// A reference is left to the caller.
    pub(super) fn resolve(&self, written: &TypeName) -> Result<Type<'p>> {
        let base = self.type_named(&written.base, written.is_tagged);
        let base = base.ok_or_else(|| Problem::NoType { name: written.base.clone() }.at(&written.span))?;
        let derive = |ty: Type<'p>, derivation: &Derivation| match *derivation {
            Derivation::Pointer => Some(ty.pointer_to()),
            Derivation::Array(length) => ty.array_of(length),
        };
        let derived =
            written.derivations.iter().try_fold(if written.is_const { base.with_const() } else { base }, derive);
        derived.ok_or_else(|| Problem::TooManyArrays.at(&written.span))
    }

    /// Tries the language's own types, what the frames see, the typedefs and classes of C and CUDA, and then every image.
    pub(super) fn type_named(&self, name: &str, is_tagged: bool) -> Option<Type<'p>> {
        let is_on_arm = self.stack.thread.process.host.as_ref().is_some_and(|host| host.machine == EM_AARCH64);
        match Builtin::named(name).filter(|builtin| builtin.kind() != Kind::Record) {
            Some(Builtin::Char) if is_on_arm => Some(Type::alias("char", Builtin::UnsignedChar, 0)),
            Some(builtin) => Some(builtin.into()),
            None => (self.type_in_frames(name, is_tagged))
                .or_else(|| Type::well_known(name))
                .or_else(|| self.type_anywhere(name.trim_start_matches("::"), is_tagged)),
        }
    }

    /// It reads no further unit, so it can be asked on the way to an error.
    pub(super) fn is_type_in_sight(&self, name: &str) -> bool {
        self.type_in_frames(name, false).is_some() || Type::well_known(name).is_some()
    }

    fn type_in_frames(&self, name: &str, is_tagged: bool) -> Option<Type<'p>> {
        self.searched_frames().0.into_iter().find_map(|frame| {
            let (frame, is_wanted) = (&self.stack.frames[frame], |die: &Die<'p>| will_do(die, is_tagged));
            let (scope, image) = frame.scope.as_ref().zip(frame.image)?;
            let unit = scope.function.declaration().unit;
            let in_unit = |meaning| match meaning {
                Meaning::Shared(qualified) => unit.types_called(&qualified).find(is_wanted),
                Meaning::Local(_) | Meaning::Constant(_) | Meaning::LocalOf(_) => None,
            };
            let by_scopes = || scope.meanings(name).into_iter().find_map(|candidate| in_unit(candidate.meaning));
            let die = scope.own_types(name).find(is_wanted).or_else(by_scopes)?;
            let is_parameter = die.tag() == dw::DW_TAG_template_type_parameter;
            Some(Type::new(self.stack.thread.process, image, if is_parameter { die.type_die() } else { Some(die) }))
        })
    }

    /// The host's debug info serves a kernel too, since both must lay out a type alike.
    pub(super) fn type_anywhere(&self, name: &str, is_tagged: bool) -> Option<Type<'p>> {
        let (thread, process) = (self.stack.thread, self.stack.thread.process);
        let in_image = |image: &'p Image| {
            let dwarf = image.module()?.dwarf()?;
            let found =
                |name| Some(Type::new(process, image, Some(dwarf.type_called(name, |it| will_do(it, is_tagged))?)));
            // nvcc's device DWARF has no namespaces.
            let bare =
                split_outside_brackets(name, "::").pop().filter(|&bare| image.kind == ImageKind::Gpu && bare != name);
            found(name).or_else(|| found(bare?).filter(|ty| ty.text() == name))
        };
        *self.lookups.types.get_or_init((self.search(name), is_tagged), || {
            let mut images = process.images_in_load_order();
            images.sort_by_key(|image| (image.is_runtime(), (image.kind == ImageKind::Gpu) != thread.is_gpu()));
            images.into_iter().find_map(in_image)
        })
    }
}

fn will_do(die: &Die<'_>, is_tagged: bool) -> bool {
    !is_tagged || die.is_record() || die.tag() == dw::DW_TAG_enumeration_type
}
