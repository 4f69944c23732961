//! Casts: between numbers, between pointers and their memories, and of bytes to another type.

use super::number::{Class, Number};
use super::operators::Scalar;
use super::{Evaluator, Result};
use crate::address::{Address, Pointer};
use crate::expr::{Location, Missing};
use crate::process::Storage;
use crate::query::error::{Problem, Span, Wanted};
use crate::query::syntax::{Cast, Derivation, Expression, TypeName};
use crate::value::{Builtin, Kind, Type, Value};

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn cast(&self, cast: Cast, written: &TypeName, operand: &Expression, span: &Span) -> Result<Value<'p>> {
        let ty = self.scope.resolve(written)?;
        let is_indirect = cast == Cast::At || written.is_reference;
        let storage = storage(written, is_indirect)?;
        let value = self.operand(operand)?.referent();
        if value.ty.builtin() == Some(Builtin::UndescribedData) && cast != Cast::At {
            return self.in_storage(value.part(0, ty), storage.filter(|_| !is_indirect), span);
        }
        if !is_indirect {
            return self.in_storage(self.converted(cast, &value, ty, span)?, storage, span);
        }
        let pointer =
            if cast == Cast::At { value } else { value.pointing_at(value.ty.pointer_to(), value.location.clone()) };
        let pointer = self.in_storage(self.converted(cast, &pointer, ty.pointer_to(), span)?, storage, span)?;
        self.dereference(&pointer, span)
    }

    fn converted(&self, cast: Cast, value: &Value<'p>, ty: Type<'p>, span: &Span) -> Result<Value<'p>> {
        let bad_cast = || Problem::BadCast { from: value.ty.text(), to: ty.text() }.at(span);
        // Of the classes for numbers, only those of 16 bits can be computed.
        let like =
            Number::of(&self.holding(ty, Ok(0)), self.format.printers).filter(|like| like.ty.size() == ty.size());
        let is_related = value.ty.kind() == Kind::Record && ty.kind() == Kind::Record;
        match (self.as_scalar(value), like) {
            (Some(Scalar::Number(number)), Some(like)) => {
                Ok(self.holding(ty, number.converted(like).map_err(|problem| problem.at(span))?.bits))
            }
            (Some(Scalar::Pointer(pointer)), Some(like)) if !like.is_float() => {
                let address = Number::integer(64, false, pointer.bits());
                Ok(self.holding(ty, address.converted(like).map_err(|problem| problem.at(span))?.bits))
            }
            (Some(Scalar::Number(number)), _)
                if ty.kind() == Kind::Pointer && !matches!(number.class, Class::Float(_)) =>
            {
                Ok(self.holding(ty, number.bits))
            }
            (Some(Scalar::Pointer(pointer)), _) if ty.kind() == Kind::Pointer => {
                self.repointed(cast, &pointer, ty, span)
            }
            (Some(_), _) if like.is_some() || matches!(ty.kind(), Kind::Pointer | Kind::Void) => Err(bad_cast().into()),
            _ => {
                let related = is_related.then(|| relative(value, ty)).flatten();
                related.or_else(|| reinterpreted(value, ty)).ok_or_else(|| bad_cast().into())
            }
        }
    }

    /// A pointer to a class moves to its base, or back from there.
    fn repointed(&self, cast: Cast, pointer: &Value<'p>, ty: Type<'p>, span: &Span) -> Result<Value<'p>> {
        let (object, class) = (pointer.at(pointer.ty.target(), pointer.target_location()), ty.target());
        let is_null = pointer.bits() == Ok(0);
        let target = match cast {
            Cast::Dynamic if !object.ty.is_polymorphic() => {
                return Err(Problem::WrongOperand { ty: pointer.ty.text(), wanted: Wanted::Polymorphic }
                    .at(span)
                    .into());
            }
            _ if is_null => object,
            Cast::Dynamic => {
                object.location.byte(0, object.thread)?;
                let whole = object.derived();
                let found = whole.iter().chain([&object]).find_map(|it| as_base(it, class));
                match found.or(whole.filter(|_| class.kind() == Kind::Void)) {
                    Some(found) => found,
                    None if object.has_known_class() => return Ok(self.holding(ty, Ok(0))),
                    None => return Err(Missing::NotInDump.into()),
                }
            }
            Cast::Plain if object.ty.kind() == Kind::Record && class.kind() == Kind::Record => {
                relative(&object, class).unwrap_or(object)
            }
            Cast::Plain | Cast::Reinterpret | Cast::At => object,
        };
        Ok(pointer.pointing_at(ty, target.location))
    }

    /// `pointer` as C++ sets it beside `other`: moved to its base, if `other` points to that class.
    pub(super) fn beside(&self, pointer: Value<'p>, other: &Value<'p>, span: &Span) -> Result<Value<'p>> {
        let (own, class) = (pointer.ty.target(), other.ty.target());
        let is_base =
            || pointer.at(own, pointer.target_location()).base(|ty| ty.name().whole == class.name().whole).is_some();
        match own.kind() == Kind::Record && class.kind() == Kind::Record && is_base() {
            true => self.repointed(Cast::Plain, &pointer, other.ty, span),
            false => Ok(pointer),
        }
    }

    /// A small address is an offset into the memory. A generic one must lie in it.
    fn in_storage(&self, pointer: Value<'p>, storage: Option<Storage>, span: &Span) -> Result<Value<'p>> {
        let (Some(storage), Location::Memory(target)) =
            (storage, storage.map_or(pointer.location.clone(), |_| pointer.target_location()))
        else {
            return Ok(pointer);
        };
        let (thread, outside) =
            (pointer.thread, || Problem::OutsideStorage { address: target.address.to_string() }.at(span));
        let generic = thread.generic_address(target);
        let place = |offset| thread.lane().and_then(|(gpu, lane)| gpu.place_in(lane, storage, offset));
        let place = match (storage, generic.map(|address| u32::try_from(address.0))) {
            (Storage::Global, _) | (Storage::Constant, Some(Err(_))) => generic.map_or(target, Pointer::from),
            (_, Some(Ok(offset))) => place(offset).ok_or_else(|| Problem::NoStorage.at(span))?,
            _ => {
                let space = place(0).ok_or_else(|| Problem::NoStorage.at(span))?.space;
                let start = thread.generic_address(Pointer::new(space, 0));
                let offset = generic.zip(start).and_then(|(at, start)| u32::try_from(at.0.checked_sub(start.0)?).ok());
                let own = offset.map(|offset| Pointer::new(space, offset.into()));
                own.or(Some(target).filter(|target| target.space == space)).ok_or_else(outside)?
            }
        };
        Ok(pointer.pointing_at(pointer.ty, Location::Memory(place)))
    }
}

/// The memory that the outermost pointer leads to. An `indirect` cast adds such a pointer itself.
fn storage(written: &TypeName, is_indirect: bool) -> Result<Option<Storage>> {
    let Some((storage, position)) = written.storage else { return Ok(None) };
    let mut outside = written.derivations[position..].iter().skip_while(|it| **it != Derivation::Pointer);
    match (outside.next(), outside.next()) {
        (Some(_), None) if !is_indirect => Ok(Some(storage)),
        (None, _) if is_indirect => Ok(Some(storage)),
        // All that a stored pointer can reach is generic.
        _ if storage == Storage::Global => Ok(None),
        _ => Err(Problem::MisplacedStorage.at(&written.span).into()),
    }
}

/// The object itself or its base, whichever is of that class.
fn as_base<'p>(object: &Value<'p>, class: Type<'p>) -> Option<Value<'p>> {
    let name = Some(class.name().whole).filter(|name| !name.is_empty())?;
    let is_it = |ty: Type<'p>| ty.name().whole == name;
    Some(if is_it(object.ty) { object.clone() } else { object.base(is_it)? }.part(0, class))
}

/// The object as a class that is its base, or of which it is one.
fn relative<'p>(object: &Value<'p>, class: Type<'p>) -> Option<Value<'p>> {
    let by_offset = || {
        let probe = object.at(class, Location::Memory(Address(0).into()));
        Some(object.part(as_base(&probe, object.ty)?.address()?.address.0.wrapping_neg(), class))
    };
    as_base(object, class).or_else(by_offset).or_else(|| as_base(&object.derived()?, class))
}

/// The same bytes as another type. An array may take only the first of them, and without a length takes all.
fn reinterpreted<'p>(value: &Value<'p>, ty: Type<'p>) -> Option<Value<'p>> {
    let size = value.ty.size()?;
    let ty = match ty.kind() {
        Kind::Array if ty.length().is_none() => {
            ty.target().array_of(Some(size.checked_div(ty.target().size()?)? as u32))?
        }
        _ => ty,
    };
    (ty.size()? == size || ty.kind() == Kind::Array && ty.size()? < size).then(|| value.part(0, ty))
}
